"""Importing a sheet of cases with its images: all of it or none, and safely twice."""
