"""`python -m livervessels`."""

import sys

from livervessels.cli.main import program

sys.exit(program())
