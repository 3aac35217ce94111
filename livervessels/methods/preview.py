"""One picture of a result: three slices through a point, and the vessels from three sides."""

import textwrap
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from livervessels.methods.resample import resample
from livervessels.values.segment import CURVE_COLOUR, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Box, Grid, Volume

PIXELS = 400


@dataclass(frozen=True, eq=False)
class View:
    """`right` and `down` are unit vectors in LPS. A picture's views lie at right angles."""

    slice_title: str
    solid_title: str
    right: np.ndarray
    down: np.ndarray
    left_side: str = ""
    top_side: str = ""


@dataclass(frozen=True, eq=False)
class Framing:
    """Each panel is `side_mm` wide around `centre_lps`. The slices pass through `through_lps`."""

    views: list[View]
    centre_lps: np.ndarray
    through_lps: np.ndarray
    side_mm: float
    greys: tuple[float, float]


def render_preview(
    image: Volume,
    framing: Framing,
    segments: list[Segment],
    branches: list[Branch],
    caption: str,
    warnings: list[str],
) -> Image.Image:
    lines = [
        (line, colour)
        for text, colour in [(caption, "white"), *((text, "orange") for text in warnings)]
        for line in textwrap.wrap(text, 165)
    ]
    picture = Image.new("RGB", (3 * PIXELS, 2 * PIXELS + 20 * len(lines) + 10))
    first, centre = framing.views[0], framing.centre_lps
    points = np.vstack([segment.mask.grid.corners_lps for segment in segments])
    fine = Grid.turned(points, [first.right, first.down, np.cross(first.right, first.down)], 1.0)
    solids = [replace(segment, mask=resample(segment.mask, fine)) for segment in segments]
    near = image.cropped(Box(centre, centre).grown(framing.side_mm * 0.7))
    font = ImageFont.load_default(14)
    for column, view in enumerate(framing.views):
        plane = _plane(view, framing)
        panels = {
            view.slice_title: _slice(near, segments, plane, framing.greys),
            view.solid_title: _projection(solids, branches, plane),
        }
        for row, (title, panel) in enumerate(panels.items()):
            labels = {
                (6, 4): title,
                (6, PIXELS // 2): view.left_side,
                (PIXELS // 2, 4): view.top_side,
            }
            for place, text in labels.items():
                ImageDraw.Draw(panel).text(
                    place, text, "white", font, stroke_width=1, stroke_fill="black"
                )
            picture.paste(panel, (column * PIXELS, row * PIXELS))
    for number, (text, colour) in enumerate(lines):
        ImageDraw.Draw(picture).text((6, 2 * PIXELS + 5 + 20 * number), text, colour, font)
    return picture


def _plane(view: View, framing: Framing) -> Grid:
    normal = np.cross(view.right, view.down)
    centre = framing.centre_lps + normal * (normal @ (framing.through_lps - framing.centre_lps))
    affine = np.eye(4)
    affine[:3, :3] = np.column_stack([normal, view.down, view.right]) * framing.side_mm / PIXELS
    affine[:3, 3] = centre - affine[:3, :3] @ (0, PIXELS / 2, PIXELS / 2)
    return Grid((1, PIXELS, PIXELS), affine)


def _slice(
    image: Volume, segments: list[Segment], plane: Grid, greys: tuple[float, float]
) -> Image.Image:
    index = np.moveaxis(image.grid.to_index(plane.centres_lps()[0]), -1, 0)
    values = ndimage.map_coordinates(image.array, index, np.float32, 1, cval=greys[0])
    pixels = np.repeat(
        np.interp(np.nan_to_num(values, nan=greys[0]), greys, (0, 255))[..., None], 3, axis=-1
    )
    for segment in reversed(segments):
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
        shade = 0.5 + 0.5 * np.tanh(thickness / 14)
        pixels[thickness > 0.7] = 255 * shade[thickness > 0.7, None] * segment.colour
    panel = Image.fromarray(pixels.astype(np.uint8))
    colour = tuple(int(255 * part) for part in CURVE_COLOUR)
    for branch in branches:
        line = plane.to_index(branch.points_lps)[:, :0:-1]
        ImageDraw.Draw(panel).line(line.ravel().tolist(), colour, 1 + (branch.mean_diameter_mm > 6))
    return panel
