"""A curve's radii. Slicer keeps them in a plain list, which goes stale as points come and go."""

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

_MEASUREMENT = "Radius"
_MARK = "LiverVessels.Centerline"
_FOLLOWED = "_livervessels_radii"


def attach_radii(curve: "slicer.vtkMRMLMarkupsCurveNode", radii_mm: np.ndarray) -> None:
    measurement = slicer.vtkMRMLStaticMeasurement()
    measurement.SetName(_MEASUREMENT)
    measurement.SetUnits("mm")
    # If enabled, Slicer logs an error for each new point before an observer can give it a radius.
    measurement.SetEnabled(False)
    measurement.SetControlPointValues(numpy_to_vtk(radii_mm, True, vtk.VTK_DOUBLE))
    curve.AddMeasurement(measurement)
    curve.SetAttribute(_MARK, "1")
    _follow(curve)


def follow_loaded_curves(scene: "slicer.vtkMRMLScene") -> None:
    """Observers are not saved with a scene, so the curves of an opened one need them again."""
    for curve in slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode", scene):
        if curve.GetAttribute(_MARK) and not hasattr(curve, _FOLLOWED):
            _follow(curve)


def _follow(curve: "slicer.vtkMRMLMarkupsCurveNode") -> None:
    """Keep each radius with its own point. A new point takes its neighbours'."""
    measurement = curve.GetMeasurement(_MEASUREMENT)
    values = None if measurement is None else measurement.GetControlPointValues()
    if values is None or values.GetNumberOfValues() != curve.GetNumberOfControlPoints():
        return
    known = dict(zip(_point_ids(curve), vtk_to_numpy(values).tolist(), strict=True))

    def realign(edited: "slicer.vtkMRMLMarkupsCurveNode", _: str) -> None:
        ids, current = _point_ids(edited), edited.GetMeasurement(_MEASUREMENT)
        places = [place for place, name in enumerate(ids) if name in known]
        if places and current is not None:
            radii = np.interp(range(len(ids)), places, [known[ids[place]] for place in places])
            current.SetControlPointValues(numpy_to_vtk(radii, True, vtk.VTK_DOUBLE))

    for event in (curve.PointAddedEvent, curve.PointRemovedEvent):
        curve.AddObserver(event, realign)
    setattr(curve, _FOLLOWED, True)


def _point_ids(curve: "slicer.vtkMRMLMarkupsCurveNode") -> list[str]:
    return [curve.GetNthControlPointID(n) for n in range(curve.GetNumberOfControlPoints())]
