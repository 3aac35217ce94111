"""Joining pieces of a vessel across short gaps, where the network still sees a trace of it."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

from livervessels.methods.masks import components, dilated, eroded, voxel_graph, way_home
from livervessels.values.tree import arc_lengths
from livervessels.values.volume import Volume

LEAST_TRACE = 0.1


def find_bridges(mask: Volume, probability: np.ndarray, longest_mm: float) -> list[np.ndarray]:
    """The likeliest paths, as array indices, that join the pieces of `mask` and close no loop."""
    pieces, count = components(mask.array)
    if count < 2:
        return []
    reach = int(longest_mm / 2 / mask.grid.spacing_mm.min()) + 1
    open_ = dilated(mask.array, reach) & (mask.array | (probability > LEAST_TRACE))
    open_ &= ~eroded(mask.array)
    voxels, piece = np.argwhere(open_), pieces[open_]
    edges = voxel_graph(np.pad(open_, 1), mask.affine[:3, :3])
    doubt = 1.2 - probability[open_].clip(max=0.5) * 2
    edges.data = edges.data * (doubt[edges.row] + doubt[edges.col])
    costs, previous, source = dijkstra(edges, False, np.flatnonzero(piece), True, min_only=True)
    owner = np.where(source >= 0, piece[source.clip(0)], 0)
    # Where the reaches of two pieces meet lies a way from one to the other.
    meet = np.flatnonzero(owner[edges.row] != owner[edges.col])
    totals = costs[edges.row[meet]] + edges.data[meet] + costs[edges.col[meet]]
    pairs = np.sort([owner[edges.row[meet]], owner[edges.col[meet]]], axis=0)
    order = np.argsort(totals, kind="stable")
    paths, prices = {}, sparse.lil_array((count + 1, count + 1))
    for best in order[np.unique(pairs[:, order], axis=1, return_index=True)[1]]:
        there, back = (way_home(ends[meet[best]], previous) for ends in (edges.row, edges.col))
        path = voxels[there[::-1] + back]
        if arc_lengths(mask.grid.to_lps(path))[-1] <= longest_mm:
            pair = tuple(pairs[:, best].tolist())
            paths[pair], prices[pair] = path, totals[best]
    chosen = zip(*minimum_spanning_tree(prices.toarray()).nonzero(), strict=True)
    return [paths[min(pair), max(pair)] for pair in chosen]


def bridge_mask(paths: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The paths as tubes three voxels wide."""
    mask = np.zeros(shape, bool)
    for path in paths:
        window = tuple(map(slice, (path.min(axis=0) - 1).clip(0), path.max(axis=0) + 2))
        line = np.zeros(mask[window].shape, bool)
        line[tuple((path - [part.start for part in window]).T)] = True
        mask[window] |= ndimage.binary_dilation(line)
    return mask
