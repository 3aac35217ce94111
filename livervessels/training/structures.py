"""The structures that training knows, their label numbers, and their names in data sets."""

import re

from livervessels.registration.labels import kind_named
from livervessels.ultrasound.result import HEPATIC, PORTAL

VEIN, LIVER, CAVA, AORTA, GALLBLADDER, TUMOUR = 1, 2, 3, 4, 7, 10
# Where masks overlap, later ones cover earlier ones.
NUMBERS = {
    "ct": {
        "liver": LIVER,
        "tumour": TUMOUR,
        "gallbladder": GALLBLADDER,
        "aorta": AORTA,
        "cava": CAVA,
        "portal": VEIN,
    },
    "ultrasound": {"liver": 3, "hepatic": HEPATIC, "portal": PORTAL},
}
_NAMES = {
    "liver": r"liver( parenchyma)?",
    "tumour": r"(liver )?(tumou?r|cancer|lesion)s?",
    "gallbladder": r"gall ?bladder",
    "aorta": r"aorta",
    "cava": r"(inferior )?vena cava( inferior)?|ivc|postcava",
}


def structure_named(name: str, modality: str) -> str | None:
    words = name.lower().replace("_", " ").strip()
    matching = (key for key, pattern in _NAMES.items() if re.fullmatch(pattern, words))
    by_kind = {PORTAL: "portal", HEPATIC: "hepatic"}.get(kind_named(name) or 0)
    return next((key for key in (*matching, by_kind) if key in NUMBERS[modality]), None)
