"""What registration returns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

_ITK_TEXT = """#Insight Transform File V1.0
#Transform 0
Transform: AffineTransform_double_3_3
Parameters: {}
FixedParameters: 0 0 0
"""


@dataclass(frozen=True, eq=False)
class Alignment:
    """`matrix` maps ultrasound points to preoperative ones, in LPS."""

    matrix: np.ndarray
    residual_mm: float  # The root mean square distance between matched centerlines.
    matched_share: float  # Of the ultrasound's centerlines.
    runner_up: float  # The next pose's score, as a share of this one's.

    @property
    def summary(self) -> str:
        return (
            f"{self.matched_share:.0%} of the ultrasound's centerlines matched, with a residual of "
            f"{self.residual_mm:.1f} mm. The next pose scored {self.runner_up:.0%} of this one."
        )

    def write(self, path: Path) -> None:
        numbers = [*self.matrix[:3, :3].ravel().tolist(), *self.matrix[:3, 3].tolist()]
        path.write_text(_ITK_TEXT.format(" ".join(map(repr, numbers))))
