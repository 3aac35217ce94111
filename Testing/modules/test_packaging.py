import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from livervessels.values.nifti import write_nifti
from support.places import MODULES, ROOT

IN_SLICER = """
import importlib, sys, types
sys.path[:0] = sys.argv[1:3]
from support import application, user
logic = application.start("cache")
name, parent = sys.argv[3], types.SimpleNamespace()
module = importlib.import_module(name)
getattr(module, name)(parent)
assert "not a medical device" in parent.helpText
widget = application.open_panel(module)
assert not {"scipy", "SimpleITK"} & set(sys.modules), "opening the module is slow"
getattr(module, name + "Test")().runTest()
assert not {"torch", "maxflow", "nibabel", "tqdm"} & set(sys.modules)
application.close_panel(widget)
print(sys.modules["livervessels"].__file__)
"""


def listed_files():
    """Each file that CMake lists, with its place in the built extension."""
    for folder in re.findall(r"add_subdirectory\((\w+)\)", (ROOT / "CMakeLists.txt").read_text()):
        text = (ROOT / folder / "CMakeLists.txt").read_text().replace("${MODULE_NAME}", folder)
        prefix = f"{folder}/" if re.search(r"^ +WITH_SUBDIR", text, re.MULTILINE) else ""
        for names in re.findall(r"set\(MODULE_PYTHON_\w+([^)]*)\)", text):
            yield from ((ROOT / folder / name, prefix + name) for name in names.split())


def test_cmake_lists_every_source_file_and_resource():
    present = {
        path
        for folder in ("livervessels", *MODULES)
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".png", ".npz")
    }
    assert {source for source, _ in listed_files()} == present


def test_the_weights_fit_the_catalogue():
    assert 1e6 < sum(path.stat().st_size for path in ROOT.glob("livervessels/weights/*")) < 25e6


@pytest.mark.parametrize(
    ("layout", "name"), [("built", MODULES[0]), *(("clone", n) for n in MODULES)]
)
def test_the_module_runs_from_only_the_listed_files(tmp_path, layout, name):
    home = tmp_path / "Müller 肝"
    for source, built in listed_files():
        target = home / (built if layout == "built" else source.relative_to(ROOT))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    module_path = home if layout == "built" else home / name
    done = subprocess.run(
        [
            sys.executable,
            "-X",
            "faulthandler",
            "-c",
            IN_SLICER,
            module_path,
            ROOT / "Testing",
            name,
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": "", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == str(home / "livervessels" / "__init__.py")


def test_the_catalogue_entry_agrees_with_the_extension():
    cmake = (ROOT / "CMakeLists.txt").read_text()
    (name,), fields = (
        re.findall(r"project\((\w+)\)", cmake),
        dict(re.findall(r'set\((\w+) "(.*)"\)', cmake)),
    )
    entry = json.loads((ROOT / f"{name}.json").read_text())
    assert {"$schema", "category", "scm_url", "scm_revision"} <= set(entry)
    assert not name.lower().startswith("slicer")
    assert entry["scm_url"] == fields["_home"] and entry["scm_url"].endswith(f"/Slicer{name}")
    assert entry["build_dependencies"] == fields["EXTENSION_DEPENDS"].split()
    for picture in ("EXTENSION_ICONURL", "EXTENSION_SCREENSHOTURLS"):
        assert (ROOT / fields[picture].removeprefix("${_home}/")).is_file()
    assert "Apache License" in (ROOT / "LICENSE").read_text()


def test_an_installed_wheel_runs_offline_outside_the_clone(tmp_path, phantom):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "livervessels", source / "livervessels")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", site, source], check=True
    )
    shutil.rmtree(source)
    write_nifti(phantom.ct, tmp_path / "ct.nii")
    offline = (
        "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and 1 / 0); "
        "import livervessels.cli.main as cli; print(cli.__file__); sys.exit(cli.program())"
    )
    done = subprocess.run(
        [sys.executable, "-c", offline, "portal", "ct.nii", "-o", "out"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(site))
    assert (tmp_path / "out/report.json").exists()
