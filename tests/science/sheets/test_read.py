import contextlib
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.errors import AcinusError
from acinus.sheets.cells import parse_flag, parse_number, parse_whole
from acinus.sheets.problems import SheetError, column_letter
from acinus.sheets.read import clean, read_rows
from acinus.sheets.table import Column, read_table
from acinus.sheets.write import to_bytes, write_sheet

COLUMNS = [Column("case", ("case id",), required=True), Column("psa", units=("ng/mL",))]


def parsed(source):
    table = read_table(source, COLUMNS)
    rows = [(r.text("case"), r.number("psa", low=0, high=1e5), r.others()) for r in table.records]
    table.raise_problems()
    return rows


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "source",
    [
        "case,psa,Site\n007,4.5,Zürich\n",
        "Export, March\nBy site, all\n\nCASE ID;PSA (ng/ml);Site;\r\n;;\r\n007;4,5;Zürich;\r\n;;\r\n",
        "case\tpsa\tSite\r007\t4,5 ng/mL\tZu\u0308rich\xa0",
        'sep=,\n"case", "psa", "Site"\n"007", "4,5", "Zürich"\ncase,psa,Site',
        "```csv\nSite|Case_ID|psa\nZürich|007|４.５\n```\n",
        *[
            "case,psa,Site\n007,4.5,Zürich".encode(name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")
        ],
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(source):
    assert parsed(source) == [("007", 4.5, {"Site": "Zürich"})]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("title\n\ncase,psa\nA,1\nB,high", "Row 5, column psa: “high” is not a number"),
        ("case,psa\nA,4,5", "Row 2, column C: “5” has no heading"),
        ("case;psa\nA;1,234", "could be 1.234 or 1234"),
        ("case;psa\nA;1.234\nB;4,5", "could be 1.234 or 1234"),
        ("case,psa\n,4", "Row 2, column case: this cell must be filled"),
        ("case,psa\nA,#N/A", "formula without a result"),
        ("case,Case ID\nA,B", "Row 1, column B: “Case ID” repeats “case”"),
        ("psa,site\n4,x", "“case” is missing"),
        ("a,b\n1,2", "No row of headings"),
        ("case,psa\n", "no rows below"),
        ('case,psa\n"A,1\nB,2\n', "Row 2: a quotation mark"),
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a sheet"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (b"PK\x03\x04 cut short", "damaged"),
        ("x," * 1001, "over 1,000 columns"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_place_and_cause(source, message):
    with pytest.raises(SheetError, match=message):
        parsed(source)


def test_a_heading_with_another_unit_is_not_taken_for_the_known_column():
    assert parsed("case,PSA (free)\nA,3") == [("A", None, {"PSA (free)": "3"})]


def test_workbook_cells_read_as_they_are_shown():
    book = workbook([7, 0.4, 3.0, 0.1 + 0.2, datetime.date(2024, 2, 1), True, "=1+1"])
    book.active["A1"].number_format = "000"
    book.active["B1"].number_format = "0%"
    assert read_rows(saved(book))[0].cells == (
        "007",
        "40%",
        "3",
        "0.3",
        "2024-02-01",
        "TRUE",
        "#UNCALCULATED!",
    )


def test_a_merged_cell_fills_its_range_but_a_title_does_not():
    book = workbook(["Title"], ["P1", "A"], [None, "B"])
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A2:A3")
    assert [row.cells for row in read_rows(saved(book))] == [("Title", ""), ("P1", "A"), ("P1", "B")]


def test_the_table_is_found_on_any_worksheet_but_two_are_ambiguous():
    book = workbook(["Notes"])
    book.create_sheet("Data")
    for row in (["case"], ["A"]):
        book["Data"].append(row)
    assert parsed(saved(book)) == [("A", None, {})]
    book.copy_worksheet(book["Data"])
    with pytest.raises(SheetError, match="Several worksheets"):
        parsed(saved(book))


def test_an_empty_template_is_passed_over_but_a_tab_with_fewer_columns_is_not():
    book = workbook(["case", "psa"])
    for row in (["case"], ["A"]):
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    assert parsed(saved(book)) == [("A", None, {})]
    book.active.append(["B", 4])
    with pytest.raises(SheetError, match="Several worksheets"):
        parsed(saved(book))


def test_empty_rows_inside_a_map_can_be_kept():
    rows = read_rows("\nA,B\n,\nC\n\n", keep_empty=True)
    assert [(row.number, row.cells) for row in rows] == [(2, ("A", "B")), (3, ("", "")), (4, ("C", ""))]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0,230", 0.23),
        ("1.234", 1.234),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1 234", 1234),
        ("−2e-1", -0.2),
    ],
)
def test_numbers_are_read_as_people_write_them(text, value):
    assert parse_number(text) == value


def test_the_range_settles_a_doubtful_number():
    assert parse_number("1,234", high=10) == 1.234


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "1_0", "1,2,3", "2.5", "about 3"])
def test_what_is_not_a_whole_number_is_refused(text):
    with pytest.raises(AcinusError):
        parse_whole(text)


def test_flags_are_read_in_words_or_digits():
    assert [parse_flag(text) for text in ("Yes", "1.0", "FALSE", "0")] == [True, True, False, False]
    with pytest.raises(AcinusError):
        parse_flag("-1")


def test_columns_have_their_spreadsheet_letters():
    assert [column_letter(index) for index in (0, 25, 26, 701, 702)] == ["A", "Z", "AA", "ZZ", "AAA"]


AWKWARD = st.text("=+-@'\";,|\t\n 07aé").map(clean)


@given(st.lists(st.tuples(AWKWARD, AWKWARD), max_size=4), st.sampled_from(["csv", "xlsx"]))
def test_a_written_sheet_reads_back_unchanged(rows, kind):
    rows = [("007", *row) for row in rows]
    read = read_rows(to_bytes(["a", "b", "c"], rows, kind=kind))
    assert [row.cells for row in read] == [("a", "b", "c"), *rows]


def test_no_written_cell_is_a_formula(tmp_path):
    row = ["=1+1", "@A1", "x;=2", -3, True, float("nan")]
    write_sheet(tmp_path / "out.csv", ["+a"], [row])
    assert (tmp_path / "out.csv").read_text() == "'+a\n'=1+1,'@A1,x;'=2,-3,1,\n"
    write_sheet(tmp_path / "out.xlsx", ["+a"], [row])
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@given(st.binary() | st.text('case,psa;\t"\n\r1.#=`').map(lambda text: "case,psa\n" + text))
def test_any_input_is_read_or_refused_with_a_message(source):
    with contextlib.suppress(SheetError):
        assert all(case for case, _, _ in parsed(source))
