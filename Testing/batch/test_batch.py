import csv
import html.parser
import json
import os
import shutil
import subprocess
import sys
import threading
import time

import pytest

from livervessels.batch.cases import find_cases
from livervessels.ct.result import OUTPUTS
from livervessels.values.errors import InputError
from livervessels.values.nifti import write_nifti
from livervessels.values.volume import Box
from livervessels.worker import client
from support.shapes import write_dicom
from support.shell import run

HOSTILE = "=HYPERLINK(\"x\") <script>alert('Müller 肝')</script>"


@pytest.fixture(scope="module")
def scans(tmp_path_factory, phantom):
    """A good scan, one that ends at the vein, and a damaged one."""
    folder = tmp_path_factory.mktemp("scans")
    write_nifti(phantom.ct, folder / "good.nii.gz")
    short = phantom.ct.cropped(
        Box(phantom.ct.grid.bounds.low * (1, 1, 0) - (0, 0, 25), phantom.ct.grid.bounds.high)
    )
    write_dicom(short, folder / "short" / "a")
    (folder / "bad.nii.gz").write_bytes((folder / "good.nii.gz").read_bytes()[:9000])
    yield folder
    client.stop_idle_worker()


def table(output):
    with (output / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def listed(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([("Name", "Path"), *rows])
    return path


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_killed_run_resumes_and_lists_the_doubtful_first(scans, tmp_path):
    rows = [
        (HOSTILE, scans / "good.nii.gz"),
        ("a", scans / "short"),
        ("A", scans / "bad.nii.gz"),
        ("b", "absent.nii"),
    ]
    output = tmp_path / "out"
    command = "batch", listed(tmp_path / "list.csv", rows), "-o", output
    process = subprocess.Popen([sys.executable, "-m", "livervessels", *command])
    wait_for(lambda: any(output.glob("*/case.json")) and any(output.glob(".partial-*")))
    process.kill()
    process.wait()
    assert not (output / "summary.csv").exists()
    (finished,) = output.glob("*/report.json")
    written = finished.stat().st_mtime_ns

    assert run(*command) == 0
    assert finished.stat().st_mtime_ns == written
    rows = table(output)
    assert [row["case"] for row in rows] == ["A", "b", "a", f"'{HOSTILE}"]
    assert "damaged" in rows[0]["cause"] and "does not exist" in rows[1]["cause"]
    assert "scan ends" in rows[2]["warnings"]
    assert {path.name for path in output.iterdir() if path.is_dir()} == {
        row["folder"] for row in rows[2:]
    }
    assert {path.name for path in (output / rows[2]["folder"]).iterdir()} == {*OUTPUTS, "case.json"}
    parser, tags, texts = html.parser.HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((output / "index.html").read_text("utf-8"))
    assert HOSTILE in texts and "script" not in tags and tags.count("img") == 2

    # Other settings, a lost file, or notes in the table: nothing is replaced unasked.
    (finished.parent / "chbt.nii.gz").unlink()
    assert run(*command, "--mrf-alpha", 4) == 2
    assert sum("--overwrite" in row["cause"] for row in table(output)) == 2
    with (output / "summary.csv").open("a") as file:
        file.write("my notes")
    assert run(*command) == 2
    assert (output / "summary.csv").read_text("utf-8").endswith("my notes")
    assert run(*command, "--overwrite") == 0
    assert (finished.parent / "chbt.nii.gz").exists()


def test_a_dead_worker_or_a_full_disk_costs_one_case_and_leaves_nothing(
    scans, tmp_path, monkeypatch
):
    faults = """
import os, livervessels.ct.outputs as outputs
def fail(*_):
    first = not os.path.exists(mark := os.environ["MARK"])
    open(mark, "w").close()
    if first:
        os._exit(9)
    raise OSError(28, "No space left on device")
outputs.write_segmentation = fail
"""
    client.stop_idle_worker()
    monkeypatch.setenv("MARK", str(tmp_path / "mark"))
    monkeypatch.setattr(
        client,
        "_BOOTSTRAP",
        client._BOOTSTRAP.replace("; serve(", f"; exec({faults!r}, {{}}); serve("),
    )
    assert run("batch", scans, "-o", tmp_path / "out") == 2
    client.stop_idle_worker()
    causes = {row["case"]: row["cause"] for row in table(tmp_path / "out")}
    assert "stopped" in causes["good"] and "No space" in causes["short"]
    assert not any(path.is_dir() for path in (tmp_path / "out").iterdir())


def test_a_cluster_finishes_though_a_worker_is_killed(scans, tmp_path):
    distributed = pytest.importorskip("distributed")
    output = tmp_path / "out"
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )
    with cluster, distributed.Client(cluster) as other:
        (before,) = other.run(os.getpid).values()

        def kill():
            wait_for(lambda: any(output.glob("*/case.json")) and any(output.glob(".partial-*")))
            os.kill(before, 9)

        killer = threading.Thread(target=kill)
        killer.start()
        assert run("batch", scans, "-o", output, "--scheduler", cluster.scheduler_address) == 0
        killer.join()
        assert before not in other.run(os.getpid).values()
    assert [(row["case"], row["status"]) for row in table(output)] == [
        ("bad", "failed"),
        ("short", "done"),
        ("good", "done"),
    ]
    assert json.loads((output / "good/report.json").read_text())["warnings"] == []


def test_an_ultrasound_batch_keeps_to_ultrasound(scans, ultrasound, tmp_path):
    (tmp_path / "in").mkdir()
    write_nifti(ultrasound[0], tmp_path / "in/us.nii")
    shutil.copy(scans / "good.nii.gz", tmp_path / "in")
    assert run("batch", tmp_path / "in", "-o", tmp_path / "in/out", "--ultrasound") == 0
    ct, scan = table(tmp_path / "in/out")
    assert "a CT" in ct["cause"] and float(scan["hepatic_ml"]) > 1
    assert len(find_cases(tmp_path / "in", tmp_path / "in/out")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "path\nx/a b.nii\nä.nrrd\n",
        "x/a b.nii\r\n\r\nä.nrrd",
        "\ufeffAge;PATH;\r\n1,5;x\\a b.nii;\r\n;ä.nrrd ;\r\n;;\r\n",
        'sep=,\n"note, long", "File"\n"two\nlines", "x/a b.nii"\n,ä.nrrd',
        "# My cohort, 2020\n\nscan\nx/a b.nii\nä.nrrd",
        "Series\tScan\r\tx/a b.nii\r\tä.nrrd\r",
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    cases = find_cases(tmp_path / "list.csv", tmp_path / "out")
    assert [(case.name, case.path) for case in cases] == [
        ("a b", tmp_path / "x/a b.nii"),
        ("ä", tmp_path / "ä.nrrd"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ä.nii".encode("cp1252"), "UTF-8"),
        ("a.nii".encode("utf-16"), "UTF-8"),
        (b"a,b\n1,2", "headed path"),
        (b"", "no case"),
    ],
)
def test_an_ambiguous_list_names_its_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        find_cases(tmp_path / "list.csv", tmp_path / "out")


def test_no_two_cases_share_a_folder_and_none_leaves_the_output(tmp_path):
    names = [
        "a",
        "A",
        "a ",
        "a?",
        "../a",
        "..",
        "",
        "nul",
        "summary.csv",
        "é",
        "e\u0301",
        "x" * 300,
        "x" * 301,
    ]
    rows = [(name, f"{number}/ct.nii") for number, name in enumerate(names)] + [
        ("", "other/ct.nii")
    ]
    folders = [
        {
            case.path: case.folder
            for case in find_cases(listed(tmp_path / "l.csv", rows[::step]), tmp_path)
        }
        for step in (1, -1)
    ]
    assert folders[0] == folders[1]
    assert len({folder.casefold() for folder in folders[0].values()}) == len(rows)
    for folder in folders[0].values():
        assert "/" not in folder and folder[0] != "." and folder not in ("nul", "summary.csv")
