from sqlalchemy import event

from tests.support.calibration import add_array, write_spots
from tests.support.filled import routes
from tests.support.matching import add_references


def test_pages_ask_no_more_queries_of_a_larger_library(filled, admin, run_jobs, tmp_path):
    statements = []
    event.listen(filled.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    addresses = [address for method, _, address in routes(admin.app) if method == "GET"]

    def queries(address):
        admin.get(address)  # which fills caches
        statements.clear()
        admin.get(address)
        return sum(statement.startswith("SELECT") for statement in statements)

    before = {address: queries(address) for address in addresses}
    add_references(filled, 200)
    (tmp_path / "spots").mkdir()
    add_array(filled, write_spots(tmp_path / "spots"))
    run_jobs()
    after = {address: queries(address) for address in addresses}
    # A few pages ask one or two more when they have something else to show; none may ask one a row.
    assert {address: count for address, count in after.items() if count > min(before[address] + 2, 24)} == {}
