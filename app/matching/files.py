"""Matching image files that are not in the library."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from acinus.errors import AcinusError
from acinus.retrieval.encoder import open_encoder
from acinus.retrieval.regions import describe_file
from acinus.retrieval.search import search
from app.cases.tables import Case
from app.learning import versions
from app.library import Library
from app.matching import catalogue, notices
from app.matching.index import KIND
from app.matching.ranking import Asking, Own
from app.matching.schemas import Notice
from app.slides.staging import checksum_of, part_checksums


@dataclass(frozen=True)
class FileMatches:
    matches: list[tuple[str, float | None]]  # each case's label and estimated TMS
    about_image: list[Notice]
    about_library: list[Notice]


def matcher(
    library: Library, *, mpp: float | None, top: int, include_own: bool
) -> Callable[[Path], FileMatches]:
    """A function from an image to its matches, which threads may call at once."""
    with library.read() as db:
        encoders, active = catalogue.encoders(db), versions.active(db, KIND)
    if not encoders:
        raise AcinusError(notices.EMPTY.text)
    needs_encoder = active.evaluation["encoder"] if active else any(encoders)
    encoder = open_encoder(library.settings.encoder) if needs_encoder else None

    def match(image: Path) -> FileMatches:
        description = describe_file(image, mpp=mpp, encoder=encoder)
        with library.read() as db:
            asking = Asking.of(
                db,
                description,
                Own.of(db, checksum_of(part_checksums(image).values()) if image.is_file() else ""),
            )
            if asking is None:
                raise AcinusError(notices.EMPTY.text)
            index, eligible = asking.index, asking.eligible(db, [], include_own=include_own)
            rows = search(index.model, asking.query, index.references, count=top, eligible=eligible).matches
            labels = [db.get_one(Case, case_id).label for case_id in index.ids[rows].tolist()]
        estimates = index.model.estimates(asking.query, index.references.scores[rows])
        values = [round(estimate.value, 2) for estimate in estimates] if estimates else [None] * len(rows)
        about = notices.about_image(asking, estimates), notices.about_library(asking)
        return FileMatches(list(zip(labels, values, strict=True)), *map(list, about))

    return match
