"""Clinical data: in words, and as a filter."""

from sqlalchemy import ColumnElement, func

from app.cases.forms import Age, Psa, Text
from app.cases.tables import Case
from app.web.schemas import Input

WORDS = {
    "age": "Age",
    "psa": "PSA",
    "stage": "Stage",
    "surgery_type": "Surgery",
    "prior_treatment": "Prior treatment",
    "outcome": "Outcome",
}
TEXT_FIELDS = ("surgery_type", "stage", "prior_treatment", "outcome")


def clinical_items(case: Case) -> list[tuple[str, str]]:
    """(name, value) of all that is known, the laboratory's own fields last."""
    values = {name: getattr(case, name) for name in WORDS}
    values["psa"] = case.psa_text and f"{case.psa_text} ng/mL"
    known = [(WORDS[name], str(value)) for name, value in values.items() if value is not None]
    return [*known, *case.other_data.items()]


class ClinicalFilter(Input):
    """Bounds include their ends. Text matches from its start, in any letter case: `pT3` finds `pT3a`."""

    age_min: Age = None
    age_max: Age = None
    psa_min: Psa = None
    psa_max: Psa = None
    surgery_type: Text = None
    stage: Text = None
    prior_treatment: Text = None
    outcome: Text = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = []
        for column, low, high in (
            (Case.age, self.age_min, self.age_max),
            (Case.psa, self.psa_min, self.psa_max),
        ):
            found += [] if low is None else [column >= low]
            found += [] if high is None else [column <= high]
        # A PSA that is only a limit is found where it is surely in range: >100 may well be over 500.
        bound = func.coalesce(Case.psa_bound, "=")
        found += [bound.not_in(["<", "≤"])] if self.psa_min else []
        found += [] if self.psa_max is None else [bound.not_in([">", "≥"])]
        # From the start, or "recurrence" would find "no recurrence".
        for name in TEXT_FIELDS:
            if text := getattr(self, name):
                found.append(func.lower(getattr(Case, name)).startswith(text.lower(), autoescape=True))
        return found
