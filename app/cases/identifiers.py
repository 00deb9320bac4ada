"""Fields that name a person. Clinical data is shown to every user beside every match, so these stay out."""

import re

from acinus.sheets.cells import fold

_NOTE = re.compile(r"[(\[].*")  # as in "DOB (dd/mm/yyyy)"
_IDENTIFIER = re.compile(
    r"(patients?|pt)?("
    r"(full|first|last|middle|given|family|maiden|sur|fore)?names?|initials"
    r"|dob|dateofbirth|birth(date|day)"
    r"|(home|email)?address|email|(post(al)?|zip)code|((tele)?phone|mobile)(no|number)?"
    r"|ssn|(socialsecurity|nhs|insurance)(no|number)?"
    r")"
)


def is_identifier(heading: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(fold(_NOTE.sub("", heading))))
