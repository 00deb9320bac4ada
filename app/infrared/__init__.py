"""A case's FT-IR image: attaching it, labelling it, training on the labels, and laying it on the H&E."""
