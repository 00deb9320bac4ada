"""What a TMA map says of one position."""

import re
from dataclasses import dataclass
from enum import StrEnum

from acinus.errors import AcinusError
from acinus.sheets.cells import fold, is_unknown, quoted

MAX_LABEL = 100


class TissueCall(StrEnum):
    INVASIVE = "invasive"
    IN_SITU = "in situ"
    BENIGN = "benign"
    NO_TUMOUR = "no tumour"


class Control(StrEnum):
    POSITIVE = "positive"
    NEGATIVE = "negative"
    ORIENTATION = "orientation"  # no patient's, and nothing is expected of its stain


@dataclass(frozen=True)
class Entry:
    patient: str | None = None
    control: Control | None = None
    tissue: TissueCall | None = None

    def __str__(self) -> str:
        return self.patient or (f"{self.control} control" if self.control else "")


_TISSUE_WORDS = {
    TissueCall.INVASIVE: "invasive invasivecarcinoma invasivetumour invasivetumor idc ilc",
    TissueCall.IN_SITU: "insitu carcinomainsitu dcis lcis",
    TissueCall.BENIGN: "benign normal",
    TissueCall.NO_TUMOUR: "notumour notumor stroma fat",
}
_TISSUES = {word: call for call, words in _TISSUE_WORDS.items() for word in words.split()}
_BLANKS = {"empty", "blank", "gap", "none", "nocore", "missing"}
_LANDMARKS = {"orientation", "marker", "liver", "kidney", "placenta", "tonsil", "spleen"}
_CONTROL_WORDS = {"control", "ctrl", "ctl"}
_SIGNS = {
    Control.POSITIVE: {"positive", "pos", "+", "+ve"},
    Control.NEGATIVE: {"negative", "neg", "-", "-ve"},
}


def parse_tissue(text: str) -> TissueCall | None:
    if is_unknown(text):
        return None
    if fold(text) not in _TISSUES:
        raise AcinusError(f"{quoted(text)} is no tissue call. Write one of: {', '.join(TissueCall)}.")
    return _TISSUES[fold(text)]


def parse_control(text: str) -> Control | None:
    """A cell of the column `control`."""
    if is_unknown(text) or fold(text) in ("no", "none", "0", "false"):
        return None
    control = _control_in(f"{text} control")
    if control not in _SIGNS and fold(text) not in _LANDMARKS:
        raise AcinusError(f"{quoted(text)} is no kind of control. Write one of: {', '.join(Control)}.")
    return control


def parse_entry(text: str) -> Entry | None:
    """A patient's id, perhaps with `(invasive)` after it; a control; or nothing."""
    if is_unknown(text) or fold(text) in _BLANKS:
        return None
    if not fold(text):
        raise AcinusError(
            f"{quoted(text)} is no id. For a control, write positive control or negative control."
        )
    if control := _control_in(text):
        return Entry(control=control)
    if len(text) > MAX_LABEL:
        raise AcinusError(f"{quoted(text)} is over {MAX_LABEL} characters, which is too long for an id.")
    if (called := re.fullmatch(r"(.+?)\s*\((.+)\)", text)) and fold(called[2]) in _TISSUES:
        return Entry(called[1], tissue=_TISSUES[fold(called[2])])
    return Entry(text)


def _control_in(text: str) -> Control | None:
    # A hyphen between two words, or before a number, joins them: `ctrl-1` is not a negative control.
    words = set(
        re.findall(r"\+(?:ve)?|-ve\b|-(?!\w)|(?<!\w)-(?=[a-z])|[a-z]+", text.lower().replace("−", "-"))
    )
    if not words & _CONTROL_WORDS:
        return Control.ORIENTATION if fold(text) in _LANDMARKS else None
    for spelt_out in (True, False):
        for control, signs in _SIGNS.items():
            if any(len(word) > 1 or not spelt_out for word in words & signs):
                return control
    # `CTRL-017` is more likely a patient of a study's control arm.
    return None if re.search(r"\d\d", text) else Control.ORIENTATION
