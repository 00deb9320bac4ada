"""Generated tissue with known geometry, for tests and the demo. It is never evidence of accuracy."""
