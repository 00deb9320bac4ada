"""An array's results as tables, and as GeoJSON for QuPath."""

from dataclasses import asdict, fields
from typing import Any

from acinus.sheets.write import Cell
from acinus.slides.annotations import Annotation, to_geojson
from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.errors import Conflict
from app.tma import blinding, scoring
from app.tma.outcomes import Outcome, Values
from app.tma.patients import PatientRow, by_patient
from app.tma.scorer import scorer_for
from app.tma.standing import Standing, standing_of
from app.tma.tables import Layout, TissueArray

Row = dict[str, Cell]


class Export:
    """Making one is audited, and counts as having seen every prediction, the blind sample's too."""

    def __init__(self, db: Session, array: TissueArray, *, kind: str, by: User) -> None:
        self.array = array
        self.standing: Standing = standing_of(db, array)
        if not self.standing.outcomes:
            raise Conflict("This array has no cores yet.")
        self.scorer = scorer_for(db, array.marker)
        blinding.note_seen(db, self.standing.outcomes, by)
        trail.record(db, by, "exported", array.subject, kind)

    def cores(self) -> list[Row]:
        """Every position, with or without tissue."""
        return [self._core(outcome) for outcome in self.standing.outcomes]

    def patients(self) -> list[Row]:
        rows = by_patient(self.standing)
        if not rows:
            raise Conflict("No core has a patient yet. Load the map first.")
        return [self._patient(row) for row in rows]

    def geojson(self) -> dict[str, Any]:
        """A circle for every position, classed by its final QSP, with its figures as measurements."""
        if self.array.layout is not Layout.SLIDE:
            raise Conflict("Loose spots lie on no slide. Export each one's nuclei from its own page.")
        rows = self.cores()
        collection = to_geojson(
            Annotation(
                scoring.outline(outcome.core),
                " ".join(filter(None, [outcome.core.name, str(row["patient"] or "")])),
                str(row["status"]) if row["final_qsp"] is None else f"QSP {row['final_qsp']}",
            )
            for outcome, row in zip(self.standing.outcomes, rows, strict=True)
        )
        for feature, row in zip(collection["features"], rows, strict=True):
            numbers = {name: float(value) for name, value in row.items() if isinstance(value, int | float)}
            feature["properties"]["measurements"] = numbers
        return collection

    def _row(self, cells: dict[str, object]) -> Row:
        array = self.array
        about = {
            "array": array.name,
            "marker": array.marker,
            "antibody_clone": array.antibody_clone,
            "staining_run": array.staining_run,
        }
        people = {"released_by": array.released_by, "signed_off_by": array.signed_off_by}
        names = {heading: user and user.name for heading, user in people.items()}
        return {heading: _plain(cell) for heading, cell in {**about, **cells, **names}.items()}

    def _patient(self, row: PatientRow) -> Row:
        result = row.result
        cells: dict[str, object] = {
            "patient": row.patient.label,
            "method": self.array.rollup,
            "cores": len(row.cores),
            "cores_used": " ".join(outcome.core.name for outcome in row.used),
            "qsp": result and result.qsp,
            "qss": result and result.qss,
            "percent": result and result.percent,
            "asco_cap": result and result.category,
            "cores_disagree": result and result.discordant,
            "note": row.note,
            "provisional": result and any(outcome.is_provisional(self.scorer) for outcome in row.used),
        }
        return self._row(cells)

    def _core(self, outcome: Outcome) -> Row:
        core, score, result, reading = outcome.core, outcome.score, outcome.result, outcome.reading
        is_withheld = self.standing.is_held and outcome.final is not None
        cells: dict[str, object] = {
            "core": core.name,
            "row": None if core.number else core.row,
            "column": None if core.number else core.column,
            "patient": core.patient.label if core.patient else None,
            "control": core.control,
            "control_passed": outcome.control_passed,
            "tissue": core.tissue,
            "status": "held" if is_withheld else outcome.status.value,
            "reason": outcome.reason,
            **_columns("final", self.standing.final(outcome)),
            "decided_by": None if is_withheld else outcome.decided_by,
            "invasive_confirmed": outcome.is_invasive,
            "provisional": outcome.is_provisional(self.scorer),
            **_columns("machine", outcome.machine),
            "nuclei": score and score.nuclei,
            "positive_nuclei": result and result.measurement.positive,
            "qsp_entropy": score and score.qsp_entropy,
            "qss_entropy": score and score.qss_entropy,
            "needs_review": score and score.needs_review,
            "flags": score and "; ".join(score.review_reasons),
            "roi": result and result.has_roi,
            "corrections": result and len(result.correction_ids),
            "uncorrected_percent": result and result.uncorrected and result.uncorrected.percent,
            **_columns("reader", outcome.reader),
            "reader": reading and reading.reader_name,
            "reading": reading and reading.kind.value,
            "picked": reading and reading.picked.value,
            "saw_suggestion": reading and reading.saw_suggestion,
            "readers_disagree": reading and outcome.readers_disagree,
            "model_version": result and result.scoring_model,
            "segmentation_version": result and result.segmentation_model,
            "mpp": result and result.mpp,
            "image_checksum": result and result.checksum,
        }
        return self._row(cells)


def _columns(prefix: str, values: Values | None) -> Row:
    cells = asdict(values) if values else dict.fromkeys(field.name for field in fields(Values))
    return {f"{prefix}_{'asco_cap' if name == 'category' else name}": cell for name, cell in cells.items()}


def _plain(value: object) -> Cell:
    if isinstance(value, float):
        return round(value, 4)
    return value if value is None or isinstance(value, int) else str(value)
