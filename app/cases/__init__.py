"""Prostate cases: patients, clinical data, readings, and the reference library."""
