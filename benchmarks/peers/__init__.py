"""Other tools, run in environments of their own."""
