"""Spreadsheets in and out: one reader and one writer for cases, scores and maps."""
