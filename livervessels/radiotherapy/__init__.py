"""Handing a result to radiotherapy planning, and checking a dose against it."""
