"""Hepatic vessels from 3D ultrasound or a tracked sweep."""
