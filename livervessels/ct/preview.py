"""One picture of a result: three slices through the hilum, and the tree from three sides."""

import textwrap
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from livervessels.ct.result import PortalResult, summarise
from livervessels.methods.resample import resample
from livervessels.values.segment import CURVE_COLOUR, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Box, Grid, Volume

PIXELS = 400
PIXEL_MM = 0.5
_GREY_HU = (-100, 300)
# Each view's rightward and downward directions in LPS, and the side at its left and top edges.
_VIEWS = {
    ("Axial", "From below"): ((1, 0, 0), (0, 1, 0), "R", "A"),
    ("Coronal", "From the front"): ((1, 0, 0), (0, 0, -1), "R", "S"),
    ("Sagittal", "From the left"): ((0, 1, 0), (0, 0, -1), "A", "S"),
}


def render_preview(ct: Volume, result: PortalResult) -> Image.Image:
    lines = _caption(result)
    picture = Image.new("RGB", (3 * PIXELS, 2 * PIXELS + 20 * len(lines) + 10))
    through = np.array(result.hilum_lps)
    box = Box.around(result.vein.points_lps())
    centre = (box.low + box.high) / 2
    near = ct.cropped(Box(centre, centre).grown(PIXELS * PIXEL_MM / 2))
    fine = Grid.covering(result.tree.grid.bounds, 1.0)
    solids = [replace(segment, mask=resample(segment.mask, fine)) for segment in result.segments]
    font = ImageFont.load_default(14)
    for column, (titles, (right, down, left_side, top_side)) in enumerate(_VIEWS.items()):
        axes = np.array([np.cross(right, down), down, right], float)
        plane = _plane(centre + axes[0] * (axes[0] @ (through - centre)), axes)
        panels = _slice(near, result, plane), _projection(solids, result.branches, plane)
        for row, (title, panel) in enumerate(zip(titles, panels, strict=True)):
            draw = ImageDraw.Draw(panel)
            labels = {(6, 4): title, (6, PIXELS // 2): left_side, (PIXELS // 2, 4): top_side}
            for place, text in labels.items():
                draw.text(place, text, "white", font, stroke_width=1, stroke_fill="black")
            picture.paste(panel, (column * PIXELS, row * PIXELS))
    for number, (text, colour) in enumerate(lines):
        ImageDraw.Draw(picture).text((6, 2 * PIXELS + 5 + 20 * number), text, colour, font)
    return picture


def _caption(result: PortalResult) -> list[tuple[str, str]]:
    summary = f"{summarise(result.report)} Blue: SBRT extent. Pale: the rest. Yellow: centerlines."
    warnings = [line for text in result.report["warnings"] for line in textwrap.wrap(text, 165)]
    return [(summary, "white"), *((line, "orange") for line in warnings)]


def _plane(centre_lps: np.ndarray, axes: np.ndarray) -> Grid:
    affine = np.eye(4)
    affine[:3, :3] = axes.T * PIXEL_MM
    affine[:3, 3] = centre_lps - affine[:3, :3] @ (0, PIXELS / 2, PIXELS / 2)
    return Grid((1, PIXELS, PIXELS), affine)


def _slice(ct: Volume, result: PortalResult, plane: Grid) -> Image.Image:
    grey = np.interp(resample(ct, plane, _GREY_HU[0], _GREY_HU).array[0], _GREY_HU, (0, 255))
    pixels = np.repeat(grey[..., None], 3, axis=-1)
    for segment in reversed(result.segments):
        mask = resample(segment.mask, plane).array[0] >= 0.5
        pixels[ndimage.binary_dilation(mask) & ~mask] = 255 * np.array(segment.colour)
    return Image.fromarray(pixels.astype(np.uint8))


def _projection(solids: list[Segment], branches: list[Branch], plane: Grid) -> Image.Image:
    """Each mask shaded by its thickness along the view, under the centerlines."""
    pixels = np.zeros((PIXELS, PIXELS, 3))
    fine = solids[0].mask.grid
    along = int(np.abs(plane.affine[:3, 0] @ fine.affine[:3, :3]).argmax())
    index = fine.to_index(plane.centres_lps()[0])
    places = np.moveaxis(np.delete(index, along, axis=-1), -1, 0)
    for segment in reversed(solids):
        thickness = segment.mask.array.sum(axis=along)
        thickness = ndimage.map_coordinates(thickness, places, order=1)
        shade = 0.3 + 0.7 * np.tanh(thickness / 18)
        pixels[thickness > 1] = 255 * shade[thickness > 1, None] * segment.colour
    panel = Image.fromarray(pixels.astype(np.uint8))
    colour = tuple(int(255 * part) for part in CURVE_COLOUR)
    for branch in branches:
        line = plane.to_index(branch.points_lps)[:, :0:-1]
        ImageDraw.Draw(panel).line(line.ravel().tolist(), colour, 2)
    return panel
