"""Named measurements of prostate tissue, in physical units."""
