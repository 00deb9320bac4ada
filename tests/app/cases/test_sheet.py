import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.sheets.problems import SheetError
from app.cases.importing.names import pair_names
from app.cases.sheet import COLUMNS, read_cases


def values(text):
    table, rows = read_cases(text)
    table.raise_problems()
    return [(row.label, row.mpp, row.clinical, row.findings) for row in rows]


def test_a_sheet_as_a_laboratory_types_it_equals_a_clean_one():
    clean = "case,image,mpp,clefts,gland_crowding,gleason,psa,age,Site\n007,a.png,0.25,0,,3+4,4.5,,Apex"
    typed = (
        "Prostate series, 2024\n\n"
        "Case ID;File name;MPP;CLEFTS;Gland crowding;Gleason Score;PSA (ng/mL);Age;Site;Patient name\n"
        "007;a.png;0,25;N/A;;3 + 4 = 7;4,5;n/a;Apex;Doe\n"
    )
    assert values(typed) == values(clean)
    label, mpp, clinical, findings = values(clean)[0]
    assert (label, mpp, clinical.psa, clinical.other_data) == ("007", 0.25, 4.5, {"Site": "Apex"})
    assert (findings.clefts, findings.gland_crowding, findings.gleason) == (0, None, "3+4")


def test_gleason_patterns_may_have_columns_of_their_own():
    assert values("case,Primary Gleason,Secondary Gleason,gleason\nA,4,3,7")[0][3].gleason == "4+3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,Clefts\nA,1\nB,3", "Row 3, column Clefts: Clefts must be"),
        ("case,gleason\nA,3+4=8", "Row 2, column gleason: .* do not add up"),
        ("case\nA\na", "Row 3, column case: “a” is also in row 2"),
        ("case,mpp\nA,353", "Row 2, column mpp: “353” is not between"),
        ("case,gleason,percent_pattern_4\nA,3+4,0.4", "whole percentage"),
        ("case,gleason,percent_pattern_4\nA,benign,10", "Row 2: Benign tissue has no pattern 4"),
        ("case,gleason_primary,gleason_secondary,gleason\nA,3,3,7", "does not agree"),
        ("case,region_x\nA,3", "a region needs all"),
        (f"case,stage\nA,{'x' * 201}", "Row 2, column stage: .* at most 200"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(text, message):
    with pytest.raises(SheetError, match=message):
        values(text)


CELLS = st.sampled_from(["", "1", "3", "N/A", "3+4", "-1", "1e9", "benign", "yes", "0,5"]) | st.text(
    max_size=3
)


@given(st.dictionaries(st.sampled_from([column.name for column in COLUMNS[1:]]), CELLS))
def test_any_row_is_read_or_has_a_problem_with_a_place(cells):
    text = "\t".join(["case", *cells]) + "\n" + "\t".join(["A", *cells.values()])
    try:
        read = values(text)
    except SheetError as error:
        read = [problem.message for problem in error.problems if problem.row or "NUL" in problem.message]
    assert read


def test_uploads_pair_with_rows_by_the_end_of_their_paths():
    paired = pair_names(
        ["C:\\scans\\A.JPG", "x/1.png", "y/1.png", "z/1.png"], ["a.jpg", "top/x/1.png", "top/y/1.png"]
    )
    assert list(paired.values()) == [["a.jpg"], ["top/x/1.png"], ["top/y/1.png"], []]


def test_one_upload_is_never_taken_for_two_different_paths():
    assert all(len(names) > 1 for names in pair_names(["x/1.png", "y/1.png"], ["1.png"]).values())


def test_headings_that_name_a_person_are_left_out_however_they_are_written():
    headings = ["Patient's name", "DOB (dd/mm/yyyy)", "Family name", "NHS No.", "E-mail", "Drug name"]
    _, (row,) = read_cases(",".join(["case", *headings]) + "\nA" + ",x" * len(headings))
    assert row.clinical.other_data == {"Drug name": "x"}


def test_plus_signs_are_never_taken_for_an_empty_cell():
    table, rows = read_cases("case,gleason,cribriform,psa\nA,7,+,\nB,7,✓,++\nC,7,>0,")
    assert [row.findings.cribriform_or_intraductal for row in rows[:2]] == [True, True]
    assert [(problem.row, problem.column) for problem in table.problems] == [(3, "psa"), (4, "cribriform")]
