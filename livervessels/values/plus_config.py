"""Reading a Plus configuration file: the calibration, and the settings for a reconstruction."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from livervessels.values.errors import InputError
from livervessels.values.sweep import Clipping, Compounding
from livervessels.values.tracking import Transforms, image_poses


@dataclass(frozen=True, eq=False)
class PlusConfig:
    transforms: Transforms = field(default_factory=dict)
    image_frame: str = "image"
    reference_frame: str = ""
    clipping: Clipping = field(default_factory=Clipping)
    compounding: Compounding | None = None

    def poses(self, tracked: Transforms) -> np.ndarray:
        return image_poses(tracked, self.transforms, self.image_frame, self.reference_frame)


class _Element:
    """An element's attributes. Names and choices match in any letter case."""

    def __init__(self, element: ElementTree.Element) -> None:
        self.values = {name.lower(): value.strip() for name, value in element.attrib.items()}

    def word(self, name: str) -> str:
        return self.values.get(name.lower(), "").lower()

    def choice(self, name: str, *options: str) -> str:
        """The first option is the default."""
        chosen = self.word(name).upper() or options[0]
        if chosen not in options:
            raise InputError(f"The configuration's {name} must be {' or '.join(options)}.")
        return chosen

    def numbers(self, names: str, count: int, default: tuple[float, ...] = ()) -> tuple[float, ...]:
        """`names` lists an attribute's name and then its older ones."""
        name = next((name for name in names.split() if name.lower() in self.values), None)
        if name is None:
            return default
        return tuple(numbers(self.word(name), count, f"The configuration's {name}").tolist())


def numbers(text: str, count: int, what: str) -> np.ndarray:
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not np.isfinite(values).all():
        wanted = f"{count} numbers with spaces between them" if count > 1 else "a number"
        raise InputError(f"{what} must be {wanted}, with a point for decimals.")
    return values


def read_config(path: Path | str | None) -> PlusConfig:
    """No path gives the empty configuration, which suits a sweep that is already calibrated."""
    if not path:
        return PlusConfig()
    try:
        root = ElementTree.fromstring(Path(path).read_bytes().lstrip())
    except OSError as error:
        raise InputError(f"{Path(path).name} cannot be read: {error.strerror}.") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{Path(path).name} is not valid XML: {error}.") from error
    if root.tag.lower() != "plusconfiguration":
        raise InputError(f"{Path(path).name} is not a Plus configuration file.")
    transforms = {
        (each.word("From"), each.word("To")): numbers(
            each.word("Matrix"), 16, "Each Matrix in the configuration"
        ).reshape(4, 4)
        for each in _all(root, "CoordinateDefinitions", "Transform")
    }
    if not (stated := _all(root, "VolumeReconstruction")):
        return PlusConfig(transforms)
    settings = stated[0]
    return PlusConfig(
        transforms,
        settings.word("ImageCoordinateFrame") or "image",
        settings.word("ReferenceCoordinateFrame"),
        _clipping(settings),
        _compounding(settings, _all(root, "HoleFilling", "HoleFillingElement")),
    )


def _all(root: ElementTree.Element, *tags: str) -> list[_Element]:
    found = [root]
    for tag in tags:
        found = [each for one in found for each in one.iter() if each.tag.lower() == tag.lower()]
    return list(map(_Element, found))


def _clipping(settings: _Element) -> Clipping:
    size = settings.numbers("ClipRectangleSize", 2, (0, 0))
    angles = settings.numbers("FanAnglesDeg FanAngles", 2)
    return Clipping(
        settings.numbers("ClipRectangleOrigin", 2, (0, 0)) + size if min(size) > 0 else (),
        angles if any(angles) else (),
        settings.numbers("FanOriginPixel FanOrigin", 2, (0, 0)),
        settings.numbers("FanRadiusStartPixel", 1, (0,))
        + settings.numbers("FanRadiusStopPixel FanDepth", 1, (500,)),
    )


def _compounding(settings: _Element, fillers: list[_Element]) -> Compounding | None:
    if not (spacing := settings.numbers("OutputSpacing", 3)):
        return None
    mode = settings.choice("CompoundingMode", "MEAN", "MAXIMUM", "LATEST")
    if not settings.word("CompoundingMode"):  # Older files say it with two attributes.
        mode = "LATEST" if settings.word("Compounding") == "off" else mode
        mode = "MAXIMUM" if settings.word("Calculation") == "maximum" else mode
    # Every kind of filler is done with sticks that reach as far.
    lengths = [each.numbers("StickLengthLimit Size", 1, (9,))[0] for each in fillers]
    counts = [each.numbers("NumberOfSticksToUse", 1, (1,))[0] for each in fillers]
    fills = settings.choice("FillHoles", "OFF", "ON") == "ON"
    return Compounding(
        spacing,
        settings.choice("Interpolation", "NEAREST_NEIGHBOR", "LINEAR") == "LINEAR",
        mode,
        int(max(lengths, default=9)) * fills,
        int(max([1, *counts])),
        settings.numbers("PixelRejectionThreshold", 1, (-np.inf,))[0],
        max(int(settings.numbers("SkipInterval", 1, (1,))[0]), 1),
    )
