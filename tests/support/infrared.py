"""FT-IR files as instruments write them, and a case to attach them to."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from acinus.synthetic.infrared import next_section
from acinus.synthetic.prostate import prostate_field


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


def case_with_next_section(library):
    """The id of a case with a generated core, and a simulated infrared map of its next section."""
    from app.cases import service
    from app.jobs.tables import Queue
    from app.slides import intake, staging

    core = prostate_field(pattern=3, seed=1, size_um=260, core=True)
    image = library.folder.parent / "core.png"
    Image.fromarray(core.field.rgb).save(image)
    staged = staging.stage(library, image)
    with library.write() as db:
        slide = intake.add(db, staged, mpp=0.5)
        case = service.add(db, slide, label="IR-1", patient=None, queue=Queue.BATCH, by=None)
    return case.id, next_section(core.truth, seed=1, speckle=0, lost=0.05)


def squares_of(section, cell_type, *, count=6):
    """The corners of squares, far apart, that hold one cell type."""
    y, x = np.nonzero(sliding_window_view(section.types == cell_type, (2, 2)).all(axis=(2, 3)))
    picked = np.linspace(0, len(x) - 1, count).astype(int)
    return [
        [[a, b], [a + 2, b], [a + 2, b + 2], [a, b + 2]] for a, b in np.column_stack([x, y])[picked].tolist()
    ]
