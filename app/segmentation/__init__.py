"""The `acinus segment` command."""
