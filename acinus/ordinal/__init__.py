"""Gaussian-process ordinal regression (Chu and Ghahramani 2005)."""
