"""Stains, nuclei, epithelium, lumens and quality checks."""
