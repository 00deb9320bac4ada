"""FT-IR files as instruments write them."""

import numpy as np


def write_envi(folder, values, wavenumbers, *, interleave="bsq", dtype="<f4", extra="", name="cube"):
    """The header's path."""
    lines, samples, bands = values.shape
    axes = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    values.transpose(axes).astype(dtype).tofile(folder / f"{name}.img")
    header = folder / f"{name}.hdr"
    header.write_text(
        f"ENVI\nsamples = {samples}\nlines = {lines}\nbands = {bands}\nheader offset = 0\n"
        f"data type = { {'f4': 4, 'f8': 5, 'i2': 2}[dtype[1:]] }\ninterleave = {interleave}\n"
        f"byte order = {int(dtype[0] == '>')}\n{extra}\n"
        f"wavelength = {{{', '.join(map(str, np.asarray(wavenumbers).tolist()))}}}\n"
    )
    return header
