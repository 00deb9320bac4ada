"""The library as a search needs it, kept in memory and brought up to date before each search.

Of each reference it holds an id, a patient, nine scores and a few dozen coordinates.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from acinus.arrays import IntArray
from acinus.morphology.features import VERSION
from acinus.retrieval import storage, training
from acinus.retrieval.cases import sample
from acinus.retrieval.model import Method, Model, References
from app.cases import changes
from app.db import Session
from app.learning import versions
from app.learning.tables import ModelVersion
from app.library import Library
from app.matching import catalogue

KIND = "retrieval"
_SAMPLE = 1000  # scales an untrained index. A smaller library is scaled anew whenever it changes
_SLOW_TO_READ = 5000  # references


@dataclass(frozen=True)
class Index:
    model: Model
    version_id: int | None  # None for nearest neighbours
    encoder: str  # whose features it uses; empty for none
    mark: int
    ids: IntArray
    patients: IntArray
    references: References
    outdated: int = 0  # references that it lacks, because their features are of an earlier version

    def rows_of(self, case_ids: Sequence[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.ids, case_ids)).tolist()


@dataclass
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)
    # By version, or untrained by encoder.
    indexes: dict[int | str, Index | None] = field(default_factory=dict)


_kept: WeakKeyDictionary[Library, _Kept] = WeakKeyDictionary()


def can_rank(version: ModelVersion, encoder: str) -> bool:
    """Whether a version can rank for an image that today's features and `encoder` describe."""
    return version.evaluation["features"] == VERSION and version.evaluation["encoder"] in ("", encoder)


def current(db: Session, version: ModelVersion | None, encoder: str) -> Index | None:
    """The index of a version; or of nearest neighbours, by `encoder` if it has described every reference.

    None while there is no reference.
    """
    kept, key = _kept.setdefault(db.library, _Kept()), version.id if version else encoder
    with kept.lock:
        index = kept.indexes.get(key)
        index = (index and _updated(db, index)) or _built(db, version, encoder)
        if version:
            kept.indexes = {other: old for other, old in kept.indexes.items() if isinstance(other, str)}
        kept.indexes[key] = index
    return index if index and len(index.ids) else None


def read_ahead(library: Library) -> threading.Thread | None:
    """Begin to read a large library for the version in use, so that the first search need not wait."""
    with library.read() as db:
        version = versions.active(db, KIND)
        if (
            not version
            or version.evaluation["features"] != VERSION
            or changes.latest_mark(db) < _SLOW_TO_READ
        ):
            return None

    def read() -> None:
        with library.read() as db:
            current(db, version, version.evaluation["encoder"])

    thread = threading.Thread(target=read, name="read the references", daemon=True)
    thread.start()
    return thread


def _built(db: Session, version: ModelVersion | None, encoder: str) -> Index | None:
    mark = changes.latest_mark(db)
    ids = catalogue.listing(db)[0]
    if version:
        model, encoder = storage.load(versions.path(db.library, version)), version.evaluation["encoder"]
    else:
        encoder = encoder if catalogue.encoders(db).keys() == {encoder} else ""
        _, cases = catalogue.load(db, ids[sample(len(ids), _SAMPLE)].tolist(), encoder)
        if not len(cases):
            return None
        model = training.untrained(cases)
    none, cases = catalogue.load(db, [], encoder)
    references = References(model.points(cases.features), cases.scores)
    empty = Index(model, version.id if version else None, encoder, mark, none, none, references)
    return replace(_with(db, empty, ids.tolist()), outdated=catalogue.count_outdated(db))


def _updated(db: Session, index: Index) -> Index | None:
    """None if it must be built anew."""
    mark, changed = changes.changed_since(db, index.mark)
    if not changed:
        return index
    if index.model.method is Method.NEAREST and (
        len(index.model.space.landmarks) < _SAMPLE
        or (index.encoder and catalogue.encoders(db).keys() != {index.encoder})
    ):
        return None
    outdated = index.outdated and catalogue.count_outdated(db)
    return replace(_with(db, index, sorted(changed)), mark=mark, outdated=outdated)


def _with(db: Session, index: Index, case_ids: list[int]) -> Index:
    """The index with these cases as they now are: added, replaced or removed."""
    kept = ~np.isin(index.ids, case_ids)
    parts = [
        (index.ids[kept], index.patients[kept], index.references.points[kept], index.references.scores[kept])
    ]
    for ids, cases in catalogue.in_batches(db, case_ids, index.encoder):
        parts.append((ids, cases.patients, index.model.points(cases.features), cases.scores))
    ids, patients, points, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
    # A search reads the scores a criterion at a time.
    return replace(
        index, ids=ids, patients=patients, references=References(points, np.asfortranarray(scores))
    )
