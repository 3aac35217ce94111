"""The logic and the panel of the PortalVeinSeg module."""
