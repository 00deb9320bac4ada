"""FT-IR images: reading cubes, classifying their pixels by cell type, and laying the map on an H&E."""
