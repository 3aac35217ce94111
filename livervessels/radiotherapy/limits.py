"""The published dose limits for the central hepatobiliary tract."""

from typing import NamedTuple

MAX_FRACTIONS = 50


class Limit(NamedTuple):
    """On the volume in cc at `bed_gy` or more or, where that is None, on the mean BED10 in Gy."""

    bed_gy: int | None
    limit: float
    source: str


TOESCA, OSMUNDSON = "Toesca 2017", "Osmundson 2015"
LIMITS = (
    Limit(None, 14, OSMUNDSON),
    Limit(30, 45, TOESCA),
    Limit(40, 37, TOESCA),
    Limit(66, 24, OSMUNDSON),
    Limit(72, 21, OSMUNDSON),
)
SOURCES = {
    TOESCA: "Radiother Oncol, doi:10.1016/j.radonc.2016.10.024. 130 patients; the link to "
    "grade 3+ hepatobiliary toxicity held in primary liver cancer only, not in metastases.",
    OSMUNDSON: "Int J Radiat Oncol Biol Phys 91:986. 96 patients given liver SBRT; grade 3+ "
    "hepatobiliary toxicity.",
}
SCOPE = "Both studies are retrospective, from one centre, and grew the vein by 15 mm."
