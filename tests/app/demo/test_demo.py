import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from acinus.errors import AcinusError
from app.accounts.tables import User
from app.cases.tables import Case
from app.demo.library import open_demo
from app.learning import versions
from app.tma.tables import Core
from app.web.application import create_app


def test_demo_is_filled_once_apart_from_the_laboratorys_library(tmp_path, monkeypatch):
    monkeypatch.setenv("ACINUS_DATA", str(tmp_path / "laboratory"))
    monkeypatch.setenv("ACINUS_DATABASE_URL", "not to be opened")
    open_demo(tmp_path / "demo", port=None).close()
    library = open_demo(tmp_path / "demo", port=None)
    with library.read() as db:
        cases = db.scalars(select(Case)).all()
        assert (len(cases), sum(case.in_library for case in cases)) == (34, 32)
        assert versions.active(db, "retrieval")
        assert sum(bool(core.result and core.patient) for core in db.scalars(select(Core))) == 12
        assert db.scalar(select(func.count(User.id))) == 0
    with TestClient(create_app(library), base_url="http://localhost") as client:
        assert "synthetic" in client.get("/").text
    library.close()
    assert not (tmp_path / "laboratory").exists()


@pytest.mark.parametrize("database", ["sqlite"])
def test_demo_refuses_the_folder_of_a_real_library(library):
    with pytest.raises(AcinusError, match="something other than the demo"):
        open_demo(library.folder, port=None)
