"""Volumes, vessel trees, errors, and their files. Everything is in LPS millimetres."""
