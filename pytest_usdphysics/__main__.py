"""`python -m pytest_usdphysics` is the command `usdphysics`."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
