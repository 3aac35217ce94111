"""The places that a report lists for review."""

from typing import Any

import numpy as np

MAX_PLACES = 5
APART_MM = 15.0


def chosen_places(candidates: list[tuple[str, str, np.ndarray]]) -> list[dict[str, Any]]:
    """The first few that lie well apart. Each is a reason, a branch's name and a point."""
    places: list[dict[str, Any]] = []
    for reason, branch, point in candidates:
        apart = all(np.linalg.norm(point - place["lps_mm"]) > APART_MM for place in places)
        if apart and len(places) < MAX_PLACES:
            places.append({"reason": reason, "branch": branch, "lps_mm": point.round(1).tolist()})
    return places


def places_of(report: dict[str, Any]) -> list[dict[str, Any]]:
    return list(report.get("places_to_review", []))  # Reports in older scenes list none.


def describe(place: dict[str, Any]) -> str:
    return f"{place['reason']} ({place['branch'].lower()})"


def places_sentence(report: dict[str, Any]) -> str:
    named = dict.fromkeys(map(describe, places_of(report)))
    return f" Look at: {'; '.join(named)}." if named else ""
