"""Slides: their files, uploads, tiles, stored analyses and drawn regions."""
