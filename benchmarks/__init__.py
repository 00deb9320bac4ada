"""Every figure in the docs. See `python -m benchmarks --help`."""
