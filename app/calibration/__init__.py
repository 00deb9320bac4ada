"""Quickscore models for each marker: past scores, retraining, evaluation and settings."""
