import csv
import io

import openpyxl

from tests.support.filled import HOSTILE, MARKUP, routes


def test_markup_stays_text_on_every_page(filled, client_as):
    author = client_as("admin", "author")
    echoed = dict.fromkeys(("q", "search", "label", "subject", "marker", "next", "stage"), HOSTILE)
    pages = [
        address for method, _, address in routes(author.app) if method == "GET" and "/api/" not in address
    ]
    responses = [author.get(address, params=query) for address in pages for query in ({}, echoed)]
    texts = {str(each.url): each.text for each in responses if "html" in each.headers.get("content-type", "")}
    assert [address for address, text in texts.items() if MARKUP.lower() in text.lower()] == []
    assert sum("&lt;b class=injected&gt;" in text for text in texts.values()) > 20


def test_no_exported_cell_is_a_formula(filled, viewer):
    exports = ["/cases/export?format={}", "/arrays/1/export/cores.{}", "/arrays/1/export/patients.{}"]
    for export in exports:
        text = viewer.get("/api/v1" + export.format("csv")).content.decode("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert any(MARKUP in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
        book = openpyxl.load_workbook(io.BytesIO(viewer.get("/api/v1" + export.format("xlsx")).content))
        assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
