"""Corrections: curves and contours that follow each other. No network runs, and no torch."""
