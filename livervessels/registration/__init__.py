"""Aligning the vessels seen in ultrasound with those of a preoperative scan."""
