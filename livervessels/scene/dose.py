"""A dose from the scene, and a DVH into it."""

from pathlib import Path
from typing import Any

import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from livervessels.radiotherapy.dose import Dose
from livervessels.radiotherapy.dose_files import RELATIVE, check_header
from livervessels.scene.inputs import volume_from_node
from livervessels.scene.nodes import between_frames
from livervessels.scene.origin import dicom_files
from livervessels.values.dicom_stacks import read_header
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

CHART = "LiverVessels.Chart"


def dose_from_node(
    node: "slicer.vtkMRMLScalarVolumeNode",
    ct: "slicer.vtkMRMLVolumeNode",
    frame_of_reference: str | None,
) -> Dose:
    """The dose where the scene shows it, in the frame of `ct`."""
    volume, warnings = volume_from_node(node, "a dose volume"), tuple[str, ...]()
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    # SlicerRT notes the unit on the study.
    unit = item and hierarchy.GetAttributeFromItemAncestor(
        item, "DicomRtImport.DoseUnitName", "Study"
    )
    if unit and unit.upper() != "GY":
        raise InputError(RELATIVE)
    if (files := dicom_files(node)) and (header := read_header(Path(files[0]))):
        if not node.GetAttribute("DicomRtImport.DoseVolume"):
            raise InputError("A DICOM dose loaded without SlicerRT may be unscaled: give its file.")
        warnings = check_header(header, frame_of_reference)
    return Dose(Volume(volume.array, between_frames(node, ct) @ volume.affine), warnings)


def show_dvh(
    result: "slicer.vtkMRMLSegmentationNode", checked: dict[str, Any]
) -> "slicer.vtkMRMLPlotChartNode":
    """The result's one chart, with the DVH as a line and the limits as markers."""
    chart = result.GetNodeReference(CHART)
    if chart is None or chart.GetNumberOfPlotSeriesNodes() != 2:
        chart = _add_chart(result)
    chart.SetTitle(f"Central hepatobiliary tract, {checked['fractions']} fractions")
    limits = [row for row in checked["measures"] if row["physical_dose_gy"]]
    marks = [[row[key] for row in limits] for key in ("physical_dose_gy", "limit")]
    for number, columns in enumerate((checked["dvh"].values(), marks)):
        table = vtk.vtkTable()
        for name, values in zip(("Gy", "cc"), columns, strict=True):
            table.AddColumn(column := numpy_to_vtk([float(value) for value in values], True))
            column.SetName(name)
        chart.GetNthPlotSeriesNode(number).GetTableNode().SetAndObserveTable(table)
    return chart


def remove_dvh(result: "slicer.vtkMRMLSegmentationNode") -> None:
    if chart := result.GetNodeReference(CHART):
        series = list(map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())))
        for node in filter(None, [*(each.GetTableNode() for each in series), *series, chart]):
            result.GetScene().RemoveNode(node)


def _add_chart(result: "slicer.vtkMRMLSegmentationNode") -> "slicer.vtkMRMLPlotChartNode":
    scene = result.GetScene()
    chart = scene.AddNewNodeByClass("vtkMRMLPlotChartNode", f"{result.GetName()} DVH")
    chart.SetXAxisTitle("Total dose (Gy)")
    chart.SetYAxisTitle("Volume (cc)")
    for name, is_line in (("cHBT", True), ("Published limits", False)):
        table = scene.AddNewNodeByClass("vtkMRMLTableNode", scene.GenerateUniqueName(f"DVH {name}"))
        series = scene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)
        series.SetPlotType(series.PlotTypeScatter)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName("Gy")
        series.SetYColumnName("cc")
        series.SetLineStyle(series.LineStyleSolid if is_line else series.LineStyleNone)
        series.SetMarkerStyle(series.MarkerStyleNone if is_line else series.MarkerStyleDiamond)
        series.SetColor((0.1, 0.55, 0.1) if is_line else (0.85, 0.1, 0.1))
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
        for node in (table, series, chart):  # In a reopened scene, nothing would keep it current.
            node.SetSaveWithScene(False)
    result.SetNodeReferenceID(CHART, chart.GetID())
    return chart
