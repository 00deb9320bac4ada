"""The `features` command."""
