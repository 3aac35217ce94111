"""RTSTRUCT and SEG. These are the only outputs that hold a patient's identifiers."""

from datetime import datetime
from typing import Any

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

import livervessels
from livervessels.ct.result import TRACT, TREE, VEIN
from livervessels.radiotherapy.contours import polygons
from livervessels.radiotherapy.source import on_slice
from livervessels.values.dicom_stacks import Frame, Stack
from livervessels.values.errors import InputError
from livervessels.values.segment import Segment
from livervessels.values.volume import mapped

# TG-263 has the vein, marks a local variant with a caret, and has no name for the tract.
NAMES = {VEIN: "V_Portal", TREE: "V_Portal^Tree", TRACT: "cHBT"}
DESCRIPTION = "PortalVeinSeg automatic, UNAPPROVED"
_MAKER = {
    "manufacturer": "PortalVeinSeg",
    "manufacturer_model_name": "livervessels",
    "software_versions": livervessels.__version__,
    "device_serial_number": "0",
}
_STUDY_CLASS = (
    "1.2.840.10008.3.1.2.3.1"  # What planning systems expect a study to be referred to as.
)
# Fields that must be present even if empty, and that anonymisers often remove.
_PRESENT = (
    "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime "
    "ReferringPhysicianName PositionReferenceIndicator"
)


def structure_set(segments: list[Segment], stack: Stack, corrected: bool) -> Dataset:
    source, now = _completed(stack)[0], datetime.now()
    made = highdicom.SOPClass(
        study_instance_uid=source.StudyInstanceUID,
        sop_class_uid=RTStructureSetStorage,
        modality="RTSTRUCT",
        transfer_syntax_uid=ImplicitVRLittleEndian,  # An explicit one caps a contour at 64 kB.
        **_identity(),
    )
    made.copy_patient_and_study_information(source)
    for keyword in ("ContentDate", "ContentTime"):
        made.pop(keyword, None)
    images = {frame.header.SOPInstanceUID: _image(frame, whole=True) for frame in stack}
    series = _item(
        SeriesInstanceUID=source.SeriesInstanceUID, ContourImageSequence=[*images.values()]
    )
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=source.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    space, numbered = source.FrameOfReferenceUID, list(enumerate(segments, 1))
    made.update(
        _item(
            OperatorsName="",
            FrameOfReferenceUID=space,
            PositionReferenceIndicator=source.PositionReferenceIndicator,
            StructureSetLabel="PortalVeinSeg",
            StructureSetDate=now.strftime("%Y%m%d"),
            StructureSetTime=now.strftime("%H%M%S"),
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                _item(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[
                _item(
                    ROINumber=number,
                    ReferencedFrameOfReferenceUID=space,
                    ROIName=NAMES[segment.id],
                    ROIGenerationAlgorithm=_algorithm(corrected),
                )
                for number, segment in numbered
            ],
            ROIContourSequence=[
                _item(
                    ReferencedROINumber=number,
                    ROIDisplayColor=_rgb(segment),
                    ContourSequence=[part for frame in stack for part in _contours(segment, frame)],
                )
                for number, segment in numbered
            ],
            RTROIObservationsSequence=[
                _item(
                    ObservationNumber=number,
                    ReferencedROINumber=number,
                    RTROIInterpretedType="AVOIDANCE" if segment.id == TRACT else "ORGAN",
                    ROIInterpreter="",
                )
                for number, segment in numbered
            ],
        )
    )
    return made


def segmentation(segments: list[Segment], stack: Stack, corrected: bool) -> Dataset:
    headers = _completed(stack)
    planes = ((frame, np.stack([on_slice(s.mask, frame) for s in segments], -1)) for frame in stack)
    filled = [(frame, plane) for frame, plane in planes if plane.any()]
    if "PerFrameFunctionalGroupsSequence" in headers[0]:
        if len({frame.path for frame in stack}) > 1:
            raise InputError("A SEG cannot refer to a volume that spans several multi-frame files.")
        sources = headers[:1]
        pixels = np.zeros((headers[0].NumberOfFrames, *filled[0][1].shape), bool)
        for frame, plane in filled:
            pixels[frame.number] = plane
    else:
        sources, pixels = [frame.header for frame, _ in filled], np.array([p for _, p in filled])
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "livervessels", codes.DCM.ArtificialIntelligence, livervessels.__version__
    )
    described = [
        highdicom.seg.SegmentDescription(
            number,
            NAMES[segment.id],
            Code("123037004", "SCT", "Anatomical Structure"),
            Code(segment.concept[0], "SCT", segment.concept[1]),
            _algorithm(corrected),
            algorithm,
        )
        for number, segment in enumerate(segments, 1)
    ]
    for description, segment in zip(described, segments, strict=True):
        colour = highdicom.color.CIELabColor.from_rgb(*_rgb(segment))
        description.RecommendedDisplayCIELabValue = list(colour.value)
    return highdicom.seg.Segmentation(
        sources, pixels, "BINARY", described, content_label="UNAPPROVED", **_identity()
    )


def _identity() -> dict[str, Any]:
    return _MAKER | {
        "series_instance_uid": generate_uid(),
        "series_number": 900,
        "sop_instance_uid": generate_uid(),
        "instance_number": 1,
        "series_description": DESCRIPTION,
        "specific_character_set": "ISO_IR 192",
    }


def _completed(stack: Stack) -> list[Dataset]:
    thickness = (stack[-1].height_mm - stack[0].height_mm) / (len(stack) - 1)
    for frame in stack:
        for keyword in _PRESENT.split():
            frame.header.setdefault(keyword, "")
        if frame.header.PatientSex not in ("M", "F", "O"):  # Some archives write U.
            frame.header.PatientSex = ""
        if not frame.header.get("SliceThickness"):
            frame.header.SliceThickness = f"{thickness:.4f}"
    return [frame.header for frame in stack]


def _algorithm(corrected: bool) -> str:
    return "SEMIAUTOMATIC" if corrected else "AUTOMATIC"


def _rgb(segment: Segment) -> list[int]:
    return [round(255 * part) for part in segment.colour]


def _item(**fields: Any) -> Dataset:
    item = Dataset()
    for keyword, value in fields.items():
        setattr(item, keyword, value)
    return item


def _image(frame: Frame, whole: bool = False) -> Dataset:
    header = frame.header
    item = _item(
        ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID
    )
    if "PerFrameFunctionalGroupsSequence" in header and not whole:
        item.ReferencedFrameNumber = frame.number + 1
    return item


def _contours(segment: Segment, frame: Frame) -> list[Dataset]:
    contours = []
    for polygon in polygons(on_slice(segment.mask, frame)):
        points = mapped(np.pad(polygon, ((0, 0), (1, 0))), frame.affine)
        contours.append(
            _item(
                ContourImageSequence=[_image(frame)],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=[f"{value:.4f}" for value in points.ravel()],
            )
        )
    return contours
