"""Rebuilds the shipped networks. See `python -m training --help`."""
