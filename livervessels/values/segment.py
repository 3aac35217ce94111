"""A named mask, as Slicer shows it."""

from dataclasses import dataclass

from livervessels.values.volume import Volume

CURVE_COLOUR = (1.0, 0.75, 0.1)
PORTAL_VEIN = ("32764006", "Portal vein")
HEPATIC_VEIN = ("8993003", "Hepatic vein")
LIVER = ("10200004", "Liver")
BILE_DUCT = ("28273000", "Bile duct")


@dataclass(frozen=True, eq=False)
class Style:
    """`concept` is a SNOMED CT code and its meaning."""

    name: str
    colour: tuple[float, float, float]
    concept: tuple[str, str]
    prominence: float = 1.0  # Less makes it fainter, and zero leaves only its outline in slices.

    @property
    def terminology(self) -> str:
        """Slicer's terminology entry. The liver's veins are only in its DICOM master list."""
        return (
            "Segmentation category and type - DICOM master list"
            "~SCT^123037004^Anatomical Structure"
            f"~SCT^{self.concept[0]}^{self.concept[1]}"
            "~^^~Anatomic codes - DICOM master list~^^~^^"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Segment(Style):
    id: str
    mask: Volume


def styled(styles: dict[str, Style], masks: dict[str, Volume]) -> list[Segment]:
    """The segments of `masks`, by ID, in the order of `styles`."""
    return [
        Segment(**vars(style), id=name, mask=masks[name])
        for name, style in styles.items()
        if name in masks
    ]
