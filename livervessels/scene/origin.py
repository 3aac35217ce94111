"""The DICOM files that a node was loaded from."""

from pathlib import Path

import slicer


def dicom_files(node: "slicer.vtkMRMLVolumeNode") -> list[str]:
    """From the DICOM database, or else as Add Data read them. Empty if they are not DICOM."""
    from livervessels.values.dicom_stacks import read_header

    database = getattr(slicer, "dicomDatabase", None)
    uids = (node.GetAttribute("DICOM.instanceUIDs") or "").split()
    files = [database.fileForInstance(uid) for uid in uids] if database else []
    if not (files and all(files)) and (storage := node.GetStorageNode()) and storage.GetFileName():
        others = map(storage.GetFullNameFromNthFileName, range(storage.GetNumberOfFileNames()))
        files = [storage.GetFullNameFromFileName(), *others]
    return (
        list(dict.fromkeys(files)) if files and all(files) and read_header(Path(files[0])) else []
    )
