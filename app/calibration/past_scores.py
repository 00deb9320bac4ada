"""A sheet of scores that were given before Acinus: previewed, then recorded all or none."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from acinus.errors import AcinusError
from acinus.quickscore.scales import QSP_RANKS, QSS_RANKS, check_reading
from acinus.sheets import limits
from acinus.sheets.cells import fold, is_unknown, parse_whole, quoted
from acinus.sheets.problems import SheetError
from acinus.sheets.table import Column, Record, Table, read_table
from acinus.tma.entries import MAX_LABEL
from acinus.tma.maps import parse_position
from app.accounts.tables import User
from app.calibration.schemas import Effect, PastScore, PastScoresIn, PastScoresOut
from app.db import Session
from app.library import Library
from app.tma import readings
from app.tma.access import cores_where, find_array
from app.tma.outcomes import deciding_reading
from app.tma.spot_names import name_digest
from app.tma.tables import Core, ReadingKind, TissueArray

MOST_ROWS = 5000
NO_SCORE = {"nocore", "missing", "lost", "folded", "notumour", "notumor", "unscorable", "unscoreable", "x"}
COLUMNS = (
    Column("qsp", ("proportion", "proportion score", "quickscore proportion")),
    Column("qss", ("strength", "intensity", "strength score", "intensity score", "quickscore strength")),
    Column("percent", ("percent positive", "percentage"), units=("%",)),
    Column("array", ("tma", "slide")),
    Column("position", ("core",)),
    Column("row"),
    Column("column", ("col",)),
    Column("image", ("file", "file name", "spot")),
    Column("reader", ("pathologist", "scored by")),
)


def load(library: Library, form: PastScoresIn, *, by: User) -> PastScoresOut:
    table = read_table(form.sheet.file.read(limits.MAX_BYTES + 1), COLUMNS)
    _check_shape(table)
    with library.write() if form.confirm else library.read() as db:
        chosen = [TissueArray.id == form.array_id] if form.array_id else []
        matched = _match(table, cores_where(db, TissueArray.marker == form.marker, *chosen))
        if form.confirm:
            _record(db, matched, by=by)
        predicted = [(core.result.score.qsp, score.qsp) for core, score in matched if core.result]
    differences = [abs(machine - read) for machine, read in predicted if machine is not None]
    return PastScoresOut(
        columns=table.recognised,
        scores=[score for _, score in matched],
        new=sum(score.effect is Effect.NEW for _, score in matched),
        blank=len(table.records) - len(matched),
        qsp_difference=fmean(differences) if differences else None,
    )


def _check_shape(table: Table) -> None:
    has = table.positions.keys()
    if not {"qsp", "qss"} <= has or not ({"position", "image"} & has or {"row", "column"} <= has):
        raise SheetError(
            "The sheet needs the columns QSP and QSS, and either position, or row and column, or image."
        )
    if len(table.records) > MOST_ROWS:
        raise SheetError(f"This sheet has over {MOST_ROWS:,} rows. Split it into smaller ones.")


def _match(table: Table, cores: Sequence[Core]) -> list[tuple[Core, PastScore]]:
    index: dict[object, list[Core]] = defaultdict(list)
    for core in cores:
        # A numbered spot's place on the page is no position in the laboratory's array.
        index[None if core.number else (core.row, core.column)].append(core)
        index[core.name_digest].append(core)
        index[core.name.casefold()].append(core)
    matched, first_row = [], dict[int, int]()
    for record in table.records:
        if all(_is_no_score(record.text(name)) for name in ("qsp", "qss", "percent")):
            continue
        try:
            if values := _values(record):
                core = _core_of(record, index)
                if first_row.setdefault(core.id, record.row) != record.row:
                    raise AcinusError(f"this core is in row {first_row[core.id]} too.")
                matched.append((core, _past_score(record, core, *values)))
        except AcinusError as error:
            record.complain(None, str(error))
    table.raise_problems()
    return matched


def _is_no_score(text: str) -> bool:
    return is_unknown(text) or fold(text) in NO_SCORE


def _values(record: Record) -> tuple[int, int, float | None] | None:
    """None where a cell is bad, which the table has then noted."""
    given = {record.text(name) for name in ("qsp", "qss") if not is_unknown(record.text(name))}
    if given == {"0"}:  # a negative core is often given no strength
        check_reading(0, 0, percent := record.number("percent", low=0, high=100))
        return 0, 0, percent
    if not (record.text("qsp") and record.text("qss")):
        raise AcinusError("give both QSP and QSS.")
    qsp = record.parse("qsp", lambda text: parse_whole(text, low=0, high=QSP_RANKS - 1))
    qss = record.parse("qss", lambda text: parse_whole(text, low=0, high=QSS_RANKS - 1))
    percent = record.number("percent", low=0, high=100)
    if qsp is None or qss is None:
        return None
    check_reading(qsp, qss, percent)
    return qsp, qss, percent


def _core_of(record: Record, index: dict[object, list[Core]]) -> Core:
    if name := record.text("position") or "-".join(filter(None, map(record.text, ("row", "column")))):
        found = index.get(name.casefold()) or index.get(parse_position(name), [])
    elif name := record.text("image"):
        by_position = [core for core in index.get(name.casefold(), []) if not core.number]
        found = index.get(name_digest(name)) or by_position
    else:
        raise AcinusError("say which core this is.")
    if array := record.text("array"):
        found = [core for core in found if core.array.name.casefold() == array.casefold()]
    if not found:
        raise AcinusError(
            f"there is no core {quoted(name)} of this marker{array and ' in ' + quoted(array)}."
        )
    if len(found) > 1:
        raise AcinusError(
            f"{len(found)} arrays have a core {quoted(name)}. Choose one, or add the column array."
        )
    if not found[0].has_tissue:
        raise AcinusError(f"the core {quoted(name)} is missing on the slide. Is the sheet shifted?")
    return found[0]


def _past_score(record: Record, core: Core, qsp: int, qss: int, percent: float | None) -> PastScore:
    effect, reading = Effect.NEW, deciding_reading(core)
    if reading and reading.kind is ReadingKind.ENTERED:
        effect = Effect.READ_HERE
    elif (
        reading
        and reading.kind is ReadingKind.IMPORTED
        and (reading.qsp, reading.qss, reading.percent) == (qsp, qss, percent)
    ):
        effect = Effect.UNCHANGED
    elif core.array.signed_off_at:
        raise AcinusError(f"the array {quoted(core.array.name)} is signed off. Reopen it first.")
    if len(reader := record.text("reader")) > MAX_LABEL:
        raise AcinusError(f"the reader's name is over {MAX_LABEL} characters.")
    place = {"row": record.row, "array": core.array.name, "core": core.name}
    return PastScore(**place, qsp=qsp, qss=qss, percent=percent, reader=reader, effect=effect)


def _record(db: Session, matched: Sequence[tuple[Core, PastScore]], *, by: User) -> None:
    for array_id in sorted({core.array_id for core, _ in matched}):
        find_array(array_id, db)  # locks it against a sign-off
    for core, score in matched:
        if score.effect is Effect.NEW:
            values = score.model_dump(include={"qsp", "qss", "percent"})
            readings.record_imported(db, core, **values, reader_name=score.reader, by=by)
