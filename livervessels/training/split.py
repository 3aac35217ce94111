"""Which patients a run leaves out."""

import numpy as np

from livervessels.values.errors import InputError


def held_out_sets(
    patients: set[str], named: list[str] | None, folds: int | None, seed: int
) -> list[frozenset[str]]:
    """One set a run: the `named` patients, or each of `folds` folds, or else a random fifth."""
    if named is not None:
        if unknown := set(named) - patients:
            raise InputError(f"The cache has no patient named {', '.join(sorted(unknown))}.")
        return [frozenset(named)]
    order = np.random.default_rng(seed).permutation(sorted(patients)).tolist()
    if folds is None:
        return [frozenset(order[1::5])]
    if not 2 <= folds <= len(order):
        raise InputError(f"{len(order)} patients cannot be split into {folds} folds.")
    return [frozenset(order[fold::folds]) for fold in range(folds)]
