"""The JSON API of cases."""
