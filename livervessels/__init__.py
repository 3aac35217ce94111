"""Liver vessel segmentation. Importing this package loads nothing heavy, so Slicer starts fast."""

__version__ = "0.4.0"
