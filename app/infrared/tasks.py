import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sqlalchemy.orm import selectinload

from acinus.infrared import cell_types, training
from acinus.infrared.classifier import Classifier
from acinus.infrared.cube import Cube
from acinus.infrared.readers import find_cube, read_cube
from acinus.infrared.registration import HE_MPP, check_size, register
from acinus.infrared.spectra import describe_bands, false_colour, tissue_metrics
from acinus.slides import bundles
from app.accounts.tables import User
from app.cases.tables import Case
from app.db import Session
from app.infrared import labels, service
from app.infrared.schemas import CELL_TYPES
from app.infrared.tables import MODEL_KIND, ImageKind, InfraredFit, InfraredImage
from app.jobs.handlers import handler
from app.jobs.running import Running
from app.learning import versions
from app.library import Library
from app.slides import service as slides
from app.slides.staging import scratch_folder
from app.storage import files
from app.storage.tables import StoredFile

LEAST_ACCURACY = 0.8  # a classifier below this on some cell type is stored, but not put to use
_FIGURES = ("degrees", "mirrored", "correlation", "margin", "least_margin", "coverage", "good")


def _held(db: Session, image: InfraredImage) -> InfraredImage | None:
    """The image as it is now, with its case locked, as it is for a person's changes."""
    db.get(Case, image.case_id, with_for_update=True)
    return db.get(InfraredImage, image.id)


def _write_png(library: Library, pixels: np.ndarray) -> StoredFile:
    return files.write(library, files.new_name("infrared", ".png"), Image.fromarray(pixels).save)


@contextmanager
def _under_their_names(library: Library, parts: dict[str, str]) -> Iterator[Path]:
    """A folder of the uploaded files, whose readers find them by name."""
    with scratch_folder(library) as folder:
        for name, stored in parts.items():
            source, target = files.path(library, stored), folder / bundles.inner_path(name)
            if target.suffix.lower() == ".zip":
                bundles.unpack(source, folder)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
        yield folder


@handler("infrared.read", "Read an infrared image")
def read(job: Running, *, image_id: int) -> None:
    """Keep the pixels and spectra alone: the instruments' files name people, and they are deleted."""
    library = job.library
    with library.read() as db:
        image = db.get(InfraredImage, image_id)
    if not image or image.picture:
        return
    facts: dict[str, object]
    if image.kind is ImageKind.COLOUR_CODED:
        pixels = cell_types.read_colour_image(files.path(library, *image.parts.values()))
        facts, spectra, pixel_um = {"colours": cell_types.main_colours(pixels)}, [], None
    else:
        with _under_their_names(library, image.parts) as folder:
            cube = read_cube(find_cube(folder))
        pixels, pixel_um = false_colour(tissue_metrics(cube)), cube.pixel_um
        spectra = [files.write(library, files.new_name("infrared", ".npz"), cube.save)]
        facts = {"bands": describe_bands(cube.wavenumbers), "file": spectra[0].name}
    picture = _write_png(library, pixels)
    with files.kept_if_recorded(library, picture, *spectra), job.finish() as db:
        if not (image := _held(db, image)):
            return
        db.add_all([picture, *spectra])
        db.flush()
        files.release(db, image.parts.values())
        image.parts, image.picture, image.pixel_um = {}, picture.name, image.pixel_um or pixel_um
        image.height, image.width = pixels.shape[:2]
        for name, value in facts.items():
            setattr(image, name, value)
        service.register_when_ready(db, image)


def _inputs(db: Session, image: InfraredImage) -> tuple[object, ...]:
    version = versions.active(db, MODEL_KIND) if image.file else None
    return image.pixel_um, image.legend, image.case.slide.mpp, version and version.id


@handler("infrared.register", "Lay an infrared map on its H&E")
def register_on_he(job: Running, *, image_id: int) -> None:
    library = job.library
    with library.read() as db:
        image = db.get(InfraredImage, image_id)
        if not image or image.in_use or service.needs(db, image):
            return
        inputs, slide = _inputs(db, image), image.case.slide
        version = versions.active(db, MODEL_KIND) if image.file else None
    assert image.picture
    assert image.pixel_um
    if image.file and version:
        classifier = Classifier.from_json(json.loads(versions.path(library, version).read_bytes()))
        types = cell_types.classify(tissue_metrics(Cube.load(files.path(library, image.file))), classifier)
    else:
        legend = {colour: CELL_TYPES[word] for colour, word in image.legend.items()}
        types = cell_types.apply_legend(
            cell_types.read_colour_image(files.path(library, image.picture)), legend
        )
    job.report(0.5, "Trying every rotation")
    box = image.case.box or slide.box
    with slides.open_slide(library, slide) as pixels:
        check_size("H&E image", np.array(box[2:]) * pixels.require_mpp())
        found = register(types, pixels.field(box, mpp=HE_MPP), pixel_um=image.pixel_um)
    stored = _write_png(library, types)
    with files.kept_if_recorded(library, stored), job.finish() as db:
        # Whoever changed the inputs has queued another registration.
        if not (image := _held(db, image)) or image.in_use or _inputs(db, image) != inputs:
            return
        service.drop_fit(db, image)
        db.add(stored)
        db.flush()
        image.fit = InfraredFit(
            file=stored.name,
            classifier_id=version and version.id,
            cell_types=[word for word, kind in CELL_TYPES.items() if kind and (types == kind).any()],
            matrix=found.matrix.tolist(),
            **{name: getattr(found, name) for name in _FIGURES},
        )


@handler("infrared.train", "Train the infrared classifier")
def train(job: Running, *, user_id: int) -> None:
    library = job.library
    with library.read() as db:
        images = db.scalars(labels.labelled_images().options(selectinload(InfraredImage.regions))).all()
    samples = []
    for done, image in enumerate(images):
        job.report(done / len(images), "Reading the labelled spectra")
        cube = Cube.load(files.path(library, str(image.file)))
        samples += training.labelled_spectra(
            cube, [(CELL_TYPES[r.cell_type], r.points) for r in image.regions]
        )
    classifier, accuracy = training.train(samples)
    write = partial(Path.write_text, data=json.dumps(classifier.to_json()))
    stored = files.write(library, files.new_name("models", ".json"), write)
    scores = ", ".join(f"{kind.word} {share:.0%}" for kind, share in accuracy.items())
    summary = f"Right on held-out regions: {scores}. Trained on {len(samples)} regions."
    sound = min(accuracy.values()) >= LEAST_ACCURACY
    if not sound:
        summary += f" Not put to use, because a cell type is under {LEAST_ACCURACY:.0%}: check its regions."
    with files.kept_if_recorded(library, stored), job.finish(summary) as db:
        by = db.get(User, user_id)
        evaluation = {
            "accuracy": {kind.word: share for kind, share in accuracy.items()},
            "regions": len(samples),
        }
        version = versions.store(db, stored, kind=MODEL_KIND, summary=summary, evaluation=evaluation, by=by)
        if sound:
            versions.set_active(db, version, by=by)
