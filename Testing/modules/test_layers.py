"""Imports point down the table in docs/development.md."""

import ast
from pathlib import Path

import pytest

import livervessels

LAYERS = (
    "values",
    "methods",
    "training simulation editing radiotherapy registration ct ultrasound",
    "scene",
    "cli batch worker widgets",
)
HEIGHTS = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
LEAST_HEIGHTS = {"torch": 1, "scipy": 1, "skimage": 1, "slicer": 3, "vtk": 3, "qt": 4, "ctk": 4}
FOLDERS = [path.parent for path in Path(livervessels.__file__).parent.glob("*/__init__.py")]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_no_file_imports_from_above(folder):
    for path in folder.glob("*.py"):
        for name in imported(path):
            package, subject, *_ = f"{name}.".split(".")
            heights, key = (
                (HEIGHTS, subject) if package == "livervessels" else (LEAST_HEIGHTS, package)
            )
            assert heights.get(key, 0) <= HEIGHTS[folder.name], f"{path.name} imports {name}"
