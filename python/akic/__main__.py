"""Lets ``python -m akic`` run the command line."""

from akic.cli import main

main()
