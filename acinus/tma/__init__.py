"""Tissue microarrays: finding the cores, naming them from a map, and rolling them up by patient."""
