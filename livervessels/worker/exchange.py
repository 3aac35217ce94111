"""The files through which Slicer and the worker exchange one job. None of them is a pickle."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from livervessels.ct.result import PortalResult
from livervessels.ct.settings import PortalSettings
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid, Volume


def write_request(folder: Path, ct: Volume, settings: PortalSettings, roi: Grid | None) -> None:
    np.save(folder / "ct.npy", ct.array)
    request = {
        "affine": ct.affine.tolist(),
        "settings": asdict(settings),
        "roi": roi.affine.tolist() if roi else None,
    }
    (folder / "request.json").write_text(json.dumps(request))
    (folder / "events").touch()


def read_request(folder: Path) -> tuple[Volume, PortalSettings, Grid | None]:
    request = json.loads((folder / "request.json").read_bytes())
    ct = Volume(np.load(folder / "ct.npy"), np.array(request["affine"]))
    roi = Grid((1, 1, 1), np.array(request["roi"])) if request["roi"] else None
    return ct, PortalSettings(**request["settings"]), roi


def write_result(folder: Path, result: PortalResult) -> None:
    masks = result.vein, result.tree
    np.savez(folder / "masks.npz", vein=masks[0].array, tree=masks[1].array, affine=masks[0].affine)
    content = {"branches": [asdict(branch) for branch in result.branches], "report": result.report}
    (folder / "result.json").write_text(json.dumps(content, default=np.ndarray.tolist))


def read_result(folder: Path) -> PortalResult:
    content = json.loads((folder / "result.json").read_bytes())
    branches = [
        Branch(b["name"], np.array(b["points_lps"]), np.array(b["radii_mm"]), b["parent"])
        for b in content["branches"]
    ]
    with np.load(folder / "masks.npz") as masks:
        vein, tree = (Volume(masks[name], masks["affine"]) for name in ("vein", "tree"))
    return PortalResult(vein, tree, branches, content["report"])


def post_event(folder: Path, **event: Any) -> None:
    with (folder / "events").open("a") as events:
        events.write(json.dumps(event) + "\n")


def last_event(folder: Path) -> dict[str, Any]:
    """The newest whole line. A file, unlike a pipe, can be polled without a thread."""
    lines = (folder / "events").read_bytes().split(b"\n")[:-1]
    return dict(json.loads(lines[-1])) if lines else {}
