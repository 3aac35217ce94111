"""The only code that touches MRML: nodes to values, and back."""
