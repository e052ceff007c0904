"""`python -m wideep`."""

from wideep.cli.app import main

main()
