"""What every report holds. It has no path, name or header field, so it identifies no patient."""

from typing import Any

import livervessels
from livervessels.values.tree import Branch, branch_rows

FORMAT = 1


def new_report(
    findings: dict[str, Any], warnings: list[str], branches: list[Branch], **versions: str
) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "warnings": warnings,
        **findings,
        "branches": branch_rows(branches),
        "versions": {"livervessels": livervessels.__version__, **versions},
    }
