"""Keeping data: backup, restore and the check of stored files."""
