import json

import numpy as np
import pytest
import torch

from livervessels.ct.pipeline import segment_portal
from livervessels.ct.settings import PortalSettings
from livervessels.methods import inference, networks
from livervessels.methods.masks import dilated
from livervessels.methods.metrics import dice
from livervessels.methods.model import WEIGHTS, Model
from livervessels.methods.networks import Triplanar, UNet
from livervessels.methods.slabs import CELL, slabs_around
from livervessels.ultrasound.clean import clean
from livervessels.ultrasound.pipeline import segment_vessels
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume


def test_each_plane_is_the_papers_network():
    for plane in Triplanar(1).planes:
        convolutions = [layer for layer in plane if isinstance(layer, torch.nn.Conv2d)]
        assert [layer.kernel_size[0] for layer in convolutions] == [4, 4, 3, 3, 3]
        assert [layer.out_channels for layer in convolutions] == [40, 40, 40, 40, 1]
        assert (len(plane), plane[3].p) == (17, 0.2)
        assert plane(torch.zeros(2, 1, 41, 41)).shape == (2, 1, 29, 29)


@torch.no_grad()
def test_whole_slices_give_what_training_patches_give_and_are_averaged():
    network = Model.load(WEIGHTS / "ct_triplanar.npz").network
    cube = torch.rand(41, 41, 41, generator=torch.Generator().manual_seed(0)) * 4
    logits, targets = network.supervised(cube[None, None], cube[None, None])
    planes = [network.plane_probabilities(cube, axis)[0] for axis in range(3)]
    for axis, whole in enumerate(planes):
        inner = whole.select(axis, 20)[6:-6, 6:-6]
        torch.testing.assert_close(logits[0, 0, axis].sigmoid(), inner, atol=1e-6, rtol=1e-3)
        assert torch.equal(targets[0, 0, axis], cube.select(axis, 20)[6:-6, 6:-6])
    torch.testing.assert_close(network.probabilities(cube)[0], sum(planes) / 3)


def test_the_unet_takes_any_size():
    assert UNet(2, [2, 4, 4]).eval().probabilities(torch.zeros(3, 9, 14)).shape == (2, 3, 9, 14)


def test_a_saved_model_loads_the_same(tmp_path):
    model = Model.load(WEIGHTS / "ct_locator.npz")
    model.save(tmp_path / "copy.npz")
    copy = Model.load(tmp_path / "copy.npz")
    assert (copy.spec, copy.training) == (model.spec, model.training)
    torch.testing.assert_close(copy.network.state_dict(), model.network.state_dict())


def test_a_damaged_foreign_or_newer_model_is_explained(tmp_path):
    path, whole = tmp_path / "model.npz", (WEIGHTS / "ct_locator.npz").read_bytes()
    for write in (
        lambda: None,
        lambda: path.write_bytes(b""),
        lambda: path.write_bytes(whole[:50_000]),
        lambda: path.write_bytes(whole[:50_000] + bytes(200) + whole[50_200:]),
        lambda: torch.save({"weights": torch.zeros(3)}, path),
        lambda: np.savez(path, header=np.array([{"would be": "unpickled"}])),
    ):
        write()
        with pytest.raises(InputError, match="not a livervessels model"):
            Model.load(path)
    np.savez(path, header=json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer release"):
        Model.load(path)


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert inference.choose_device("auto").type == chosen
    if not cuda:
        with pytest.raises(InputError, match="No CUDA"):
            inference.choose_device("cuda")


def test_a_gpu_out_of_memory_finishes_on_the_cpu_and_says_so(monkeypatch):
    model = Model.load(WEIGHTS / "ct_locator.npz")
    image = Volume(np.random.default_rng(0).normal(50, 80, (8, 8, 8)), np.eye(4))
    wanted = inference.Predictor("cpu").predict(model, image)["liver"].array

    def full(self, device):
        if device.type == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return self

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(UNet, "to", full)
    predictor = inference.Predictor("auto")
    for _ in range(2):
        np.testing.assert_array_equal(predictor.predict(model, image)["liver"].array, wanted)
    assert predictor.notes == ["The GPU ran out of memory, so the run finished on the CPU."]


@pytest.mark.skipif(inference.choose_device("auto").type == "cpu", reason="there is no GPU")
def test_a_gpu_agrees_with_the_cpu(phantom, ultrasound):
    devices = "auto", "cpu"
    cts = [segment_portal(phantom.ct, PortalSettings(device=device)) for device in devices]
    scans = [
        segment_vessels(ultrasound[0], UltrasoundSettings(device=device)) for device in devices
    ]
    assert "cpu" not in (cts[0].report["device"], scans[0].report["device"])
    assert dice(*(ct.tree.padded_to(phantom.ct.grid).array for ct in cts)) > 0.99
    assert dice(*(scan.vessels.padded_to(ultrasound[0].grid).array for scan in scans)) > 0.99


def test_a_job_whose_gpu_fails_at_its_first_step_gives_the_cpus_result(
    phantom, phantom_result, monkeypatch
):
    def full(self, *arguments, **keywords):
        if any(getattr(argument, "type", "") == "cuda" for argument in arguments):
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return to(self, *arguments, **keywords)

    to = torch.Tensor.to
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "to", full)
    report = segment_portal(phantom.ct).report
    assert report["measurements"] == phantom_result.report["measurements"]
    assert report["warnings"] == ["The GPU ran out of memory, so the run finished on the CPU."]


@pytest.mark.parametrize("name", ["ct_triplanar", "us_reduced", "us_unet"])
def test_folding_the_norms_and_running_in_halves_change_nothing(name, monkeypatch):
    network = Model.load(WEIGHTS / f"{name}.npz").network
    image = 1 + torch.rand((16, 16, 200), generator=torch.Generator().manual_seed(0))
    with torch.inference_mode():
        plain = network.probabilities(image)
    monkeypatch.setattr(networks, "TILE_VOXELS", 40_000)
    with torch.inference_mode():
        quick = networks.folded(network).probabilities(image)
    assert (quick - plain).abs().mean() < 0.005


@pytest.mark.parametrize("grad", [False, True])
def test_matrix_products_give_what_the_stored_layers_do(grad):
    network = Model.load(WEIGHTS / "us_unet.npz").network
    source = torch.Generator().manual_seed(0)
    coarse, skip = (
        torch.rand(shape, generator=source) for shape in ((2, 32, 5, 3, 4), (2, 8, 10, 6, 8))
    )
    with torch.set_grad_enabled(grad):
        wanted = network.head(network.up[0](coarse) + skip)
        found = networks._logits(network.head, networks._joined(network.up[0], coarse, skip))
    torch.testing.assert_close(found, wanted)


@pytest.mark.parametrize("name", ["us_reduced", "us_unet"])
def test_leaving_out_the_dark_changes_no_vessel(name, ultrasound):
    model, predictor = Model.load(WEIGHTS / f"{name}.npz"), inference.Predictor("cpu")
    image = clean(ultrasound[0], 1.0)
    imaged = image.array > 0
    assert (
        sum(np.prod(high - low) for low, high in slabs_around(torch.from_numpy(imaged)))
        < 0.8 * imaged.size
    )
    whole, part = (predictor.predict(model, image, mask)["vessel"].array for mask in (None, imaged))
    assert dice((whole > 0.5) & imaged, part > 0.5) > 0.995
    assert not part[~imaged].any()


@pytest.mark.parametrize("seed", range(8))
def test_slabs_hold_every_voxel_once(seed):
    random = np.random.default_rng(seed)
    mask = random.random(random.integers(1, 60, 3)) < 0.001
    counts = np.zeros(mask.shape, int)
    for box in slabs_around(torch.from_numpy(mask)):
        counts[tuple(map(slice, *box))] += 1
    assert counts.max() <= 1
    assert counts[dilated(mask, CELL)].all()
