"""A curve's radii. Slicer keeps them in a plain list, which goes stale as points come and go."""

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

_MEASUREMENT = "Radius"
_MARK = "LiverVessels.Centerline"
_KNOWN = "_livervessels_radii"  # Each radius by its point's ID, kept on the node's wrapper.


def placed_points(node: "slicer.vtkMRMLMarkupsNode") -> list[int]:
    """The control points' numbers, less one that still follows the mouse."""
    numbers = range(node.GetNumberOfControlPoints())
    return [n for n in numbers if node.GetNthControlPointPositionStatus(n) == node.PositionDefined]


def radii_of(curve: "slicer.vtkMRMLMarkupsCurveNode") -> np.ndarray:
    """At the placed points. NaN if the curve has none yet."""
    return _aligned(curve)[placed_points(curve)]


def set_radii(curve: "slicer.vtkMRMLMarkupsCurveNode", radii_mm: np.ndarray) -> None:
    if curve.GetMeasurement(_MEASUREMENT) is None:
        measurement = slicer.vtkMRMLStaticMeasurement()
        measurement.SetName(_MEASUREMENT)
        measurement.SetUnits("mm")
        # If enabled, Slicer logs an error for each new point before an observer gives it a radius.
        measurement.SetEnabled(False)
        curve.AddMeasurement(measurement)
        curve.SetAttribute(_MARK, "1")
    _follow(curve, placed_points(curve), radii_mm)
    _realign(curve)


def follow_loaded_curves(scene: "slicer.vtkMRMLScene") -> None:
    """Observers are not saved with a scene, so the curves of an opened one need them again."""
    for curve in slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode", scene):
        measurement = curve.GetMeasurement(_MEASUREMENT) if curve.GetAttribute(_MARK) else None
        values = None if measurement is None else measurement.GetControlPointValues()
        count = curve.GetNumberOfControlPoints()
        if (
            values is not None
            and values.GetNumberOfValues() == count
            and not hasattr(curve, _KNOWN)
        ):
            _follow(curve, list(range(count)), vtk_to_numpy(values))


def _follow(
    curve: "slicer.vtkMRMLMarkupsCurveNode", numbers: list[int], radii_mm: np.ndarray
) -> None:
    if not hasattr(curve, _KNOWN):
        for event in (curve.PointAddedEvent, curve.PointRemovedEvent):
            curve.AddObserver(event, lambda edited, _: _realign(edited))
    ids = map(curve.GetNthControlPointID, numbers)
    setattr(curve, _KNOWN, dict(zip(ids, radii_mm.tolist(), strict=True)))


def _aligned(curve: "slicer.vtkMRMLMarkupsCurveNode") -> np.ndarray:
    """Each radius with its own point. A new point takes its neighbours'."""
    known = getattr(curve, _KNOWN, {})
    ids = list(map(curve.GetNthControlPointID, range(curve.GetNumberOfControlPoints())))
    places = [place for place, name in enumerate(ids) if name in known]
    if not places:
        return np.full(len(ids), np.nan)
    return np.asarray(np.interp(range(len(ids)), places, [known[ids[place]] for place in places]))


def _realign(curve: "slicer.vtkMRMLMarkupsCurveNode") -> None:
    measurement, radii = curve.GetMeasurement(_MEASUREMENT), np.nan_to_num(_aligned(curve))
    if measurement is not None and len(radii):
        measurement.SetControlPointValues(numpy_to_vtk(radii, True, vtk.VTK_DOUBLE))
