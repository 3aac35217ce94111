"""Filling the voxels that no frame crossed, along the shortest lines between filled ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from livervessels.methods.masks import dilated

MAX_STICK_VOXELS = 40
_CHUNK = 200_000


def fill_holes(
    values: np.ndarray, known: np.ndarray, longest: int, sticks: int, directions: np.ndarray
) -> None:
    """Plus's stick method, in place. A stick counts `longest` voxels at most, with its two ends."""
    reach = min(longest, MAX_STICK_VOXELS) - 2
    if reach < 1:
        return
    padded = np.pad(known, reach)
    strides = directions @ np.array(padded.strides)
    inner = (slice(reach, -reach),) * 3
    # One end of any stick lies within half of its length.
    near = np.zeros_like(padded)
    near[inner] = dilated(known, (reach + 1) // 2) & ~known
    holes, flat, filled = np.flatnonzero(near), padded.ravel(), values.reshape(-1)
    own_strides = directions @ (np.array(values.strides) // values.itemsize)
    own_holes = np.flatnonzero(near[inner])

    def fill(start: int) -> None:
        here, own = holes[start : start + _CHUNK], own_holes[start : start + _CHUNK]
        weights, guesses = np.zeros((2, len(directions), len(here)), np.float32)
        for row, (stride, own_stride) in enumerate(zip(strides, own_strides, strict=True)):
            ahead = _steps_to_known(flat, here, stride, reach)
            hit = np.flatnonzero(ahead)
            ahead, behind = ahead[hit], _steps_to_known(flat, here[hit], -stride, reach)
            both = (behind > 0) & (ahead + behind <= reach + 1)
            hit, ahead, behind = hit[both], ahead[both], behind[both]
            front, back = (
                filled[own[hit] + ahead * own_stride],
                filled[own[hit] - behind * own_stride],
            )
            guesses[row, hit] = (front * behind + back * ahead) / (ahead + behind)
            weights[row, hit] = 1 / ((ahead + behind + 1) * np.linalg.norm(directions[row]))
        least = weights.max(axis=0) if sticks == 1 else np.sort(weights, axis=0)[-sticks:][0]
        weights *= weights >= least
        total = weights.sum(axis=0)
        filled[own[total > 0]] = (weights * guesses).sum(axis=0)[total > 0] / total[total > 0]

    # Sticks read only known voxels, so the chunks are independent.
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(fill, range(0, len(holes), _CHUNK)))


def _steps_to_known(known: np.ndarray, starts: np.ndarray, stride: int, reach: int) -> np.ndarray:
    """How many strides lead from each start to a known voxel, or zero if `reach` do not."""
    steps, seeking = np.zeros(len(starts), np.int64), np.arange(len(starts))
    for count in range(1, reach + 1):
        found = known.take(starts + count * stride)
        steps[seeking[found]] = count
        starts, seeking = starts[~found], seeking[~found]
    return steps
