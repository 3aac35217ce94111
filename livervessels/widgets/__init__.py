"""Parts of the Slicer panels."""
