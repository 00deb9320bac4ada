"""The text by which a case is found. It is stored, so that a search reads one column."""

from app.cases.clinical import TEXT_FIELDS
from app.cases.tables import Case


def refresh_search_text(case: Case) -> None:
    words = [case.label, case.patient.label, *(getattr(case, name) for name in TEXT_FIELDS)]
    words += case.other_data.values()
    for reading in case.readings:
        if reading.id == case.shown_reading_id:
            words += [reading.variant, reading.benign_mimic, reading.note]
    case.search_text = "\n".join(filter(None, words)).casefold()
