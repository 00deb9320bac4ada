"""A library of generated tissue, to try Acinus on."""
