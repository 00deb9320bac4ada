"""Trained model versions, of which one of each kind is active."""
