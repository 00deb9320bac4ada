import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.errors import AcinusError
from acinus.sheets.write import to_bytes
from acinus.tma.entries import Control, Entry, TissueCall, parse_entry
from acinus.tma.grid import Position
from acinus.tma.map_grids import Headings
from acinus.tma.maps import read_map
from acinus.tma.placing import ORIENTATIONS, MapMismatch, Orientation, better_orientation, place, turned

EXPECTED = {
    (1, 1): Entry("007"),
    (1, 2): Entry("P2"),
    (1, 3): Entry(control=Control.POSITIVE),
    (2, 1): Entry("P3"),
    (2, 3): Entry("P4"),
}


def grid(rows, columns, *, missing=()):
    places = [(r, c) for r in range(1, rows + 1) for c in range(1, columns + 1)]
    return [Position(r, c, c, r, 1, (r, c) in missing) for r, c in places]


@pytest.mark.parametrize(
    "sheet",
    [
        b"007\tP2\tpositive control\nP3\t\tP4\n",
        "007;P2;Pos. ctrl\r\nP3;empty;P4",
        ",1,2,3\nA,007,P2,control +\nB,P3,-,P4",
        "Block 12 map,,,\n,,,\nRow/Col,A,B,C\n1,007,P2,+ve control\n2,P3,,P4",
        ",1,,2,3\n\nA,007,,P2,positive control\n\nB,P3,,,P4",
        "Built by,AB,on,Monday\n\n,1,2,3,Notes\nA,007,P2,pos ctrl,recut\nB,P3,,P4,\n\nBlank is no core,,,,",
        "Map of block 12,,\n007,P2,positive control\nP3,,P4\n,,\nPunched by AB,,",
        "1,2,3\n007,P2,positive control\nP3,,P4",
        "A,007,P2,positive control\nB,P3,,P4",
        "Row,Col,Case ID,Control\nA,1,007,\nA,2,P2,\nA,3,Tonsil,positive\nB,1,P3,\n2,3,P4,",
        "TMA core,Unique ID\nA-1,007\nA2,P2\n1-3,positive control\nB-1,P3\nB-2,\nB-3,P4",
        to_bytes(
            ["", "1", "2", "3"],
            [["A", "007", "P2", "positive control"], ["B", "P3", None, "P4"]],
            kind="xlsx",
        ),
    ],
    ids=range(12),
)
def test_every_way_of_writing_a_map_gives_the_same_entries(sheet):
    assert place(read_map(sheet), grid(2, 3), Orientation()) == EXPECTED


def test_a_map_one_row_short_is_refused_though_its_headings_would_fill_the_gap():
    with pytest.raises(MapMismatch, match=r"2 rows and 3 columns.*3 rows and 3 columns"):
        place(read_map("1,2,3\nP1,P2,P3\nP4,P5,P6"), grid(3, 3), Orientation())


def test_a_blank_line_may_be_an_aisle_unless_the_slide_has_an_empty_one_too():
    spaced = read_map("P1,P2\n,\nP3,P4\nP5,P6")
    assert place(spaced, grid(3, 2), Orientation())[2, 1] == Entry("P3")
    with pytest.raises(MapMismatch):
        place(spaced, grid(3, 2, missing=[(2, 1), (2, 2)]), Orientation())


def test_a_lone_core_in_the_first_row_is_no_title():
    assert read_map(",P1 (invasive),\nP2,P3,P4").entries[1, 2].patient == "P1"


def test_rows_may_be_lettered_without_i():
    tma_map = read_map(",1,2\n" + "".join(f"{row},P{row},\n" for row in "ABCDEFGHJ"))
    assert (tma_map.rows, tma_map.entries[9, 1], tma_map.by_name[10, 1]) == (9, Entry("PJ"), Entry("PJ"))


@pytest.mark.parametrize("sheet", [",2,1\nB,P4,P3\nA,P2,P1", ",A,B\n1,P1,P3\n2,P2,P4"])
def test_headings_name_the_positions_whichever_way_they_run(sheet):
    by_name = read_map(sheet).by_name
    assert [by_name[name].patient for name in sorted(by_name)] == ["P1", "P2", "P3", "P4"]


def test_numbered_patients_are_not_headings():
    assert read_map("1,2,3\n4,5,6").entries[1, 1] == Entry("1")
    assert read_map("1,4\n2,5\n3,6").entries[1, 1] == Entry("1")


def test_doubtful_headings_are_asked_about():
    sheet = "1,2,3\n101,102,103"
    with pytest.raises(AcinusError, match="headings or patients"):
        read_map(sheet)
    assert read_map(sheet, headings=Headings.TOP).entries[1, 1] == Entry("101")


def test_a_mismatch_names_the_gaps_that_may_explain_it():
    with pytest.raises(MapMismatch, match="no tissue in row B"):
        place(read_map("P1,P2\nP3,P4"), grid(3, 2, missing=[(2, 1), (2, 2)]), Orientation())


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("position,patient\nA-1,P1\nA1,P2", "A-1 is already in row 2"),
        ("row,column,patient\n0,1,P1", "count from 1"),
        ("position,patient,tissue\nA-1,P1,tumour", "no tissue call"),
        ("P1,+\nP2,P3", "is no id"),
        ("position,patient,control\nA1,,C12", "no kind of control"),
        ("position,patient,control\nA1,T1,+\nA2,T2,-", "negative control or none"),
        ("row,patient\n1,P1", "A list needs"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(sheet, message):
    with pytest.raises(AcinusError, match=message):
        read_map(sheet)


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("P1 (DCIS)", Entry("P1", tissue=TissueCall.IN_SITU)),
        ("P1 (left)", Entry("P1 (left)")),
        ("control - positive", Entry(control=Control.POSITIVE)),
        ("ctrl -", Entry(control=Control.NEGATIVE)),
        ("ctrl-1", Entry(control=Control.ORIENTATION)),
        ("CTRL-017", Entry("CTRL-017")),
        ("Liver", Entry(control=Control.ORIENTATION)),
    ],
)
def test_cells_name_patients_controls_and_tissue(text, entry):
    assert parse_entry(text) == entry


def test_a_quarter_turn_is_clockwise():
    laid = place(read_map("P1,P2,P3\nP4,P5,P6"), grid(3, 2), Orientation(quarter_turns=1))
    assert [laid[place].patient for place in sorted(laid)] == ["P4", "P1", "P5", "P2", "P6", "P3"]


@given(st.sampled_from(ORIENTATIONS))
def test_the_gaps_on_the_slide_tell_how_the_map_lies(truth):
    tma_map = read_map("P1,,P2,P3\nP4,P5,P6,P7\nP8,P9,P10,P11")
    laid = turned(tma_map, truth)
    slide = grid(laid.rows, laid.columns)
    slide = grid(laid.rows, laid.columns, missing={(p.row, p.column) for p in slide} - laid.entries.keys())
    assert (better_orientation(tma_map, slide, Orientation()) or Orientation()) == truth


def test_a_mismatch_names_a_row_that_one_stray_core_has_opened():
    with pytest.raises(MapMismatch, match="alone in row A"):
        place(read_map("P1,P2,P3\nP4,P5,P6"), grid(3, 3, missing=[(1, 1), (1, 3)]), Orientation())
