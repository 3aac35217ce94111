"""Procedural anatomy and synthetic scans."""
