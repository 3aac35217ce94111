"""`python -m livervessels`."""

import sys

from livervessels.cli.main import main

sys.exit(main())
