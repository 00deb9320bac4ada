"""Tissue microarrays: from an uploaded slide to a signed-off table of results."""
