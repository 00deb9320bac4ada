import pytest
from sqlalchemy import select

from app.storage.tables import StoredFile


@pytest.fixture
def stored_files(library):
    """Gives the names of the library's files, which must be exactly those on the disk."""

    def names():
        root = library.files_folder
        on_disk = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
        with library.read() as db:
            assert set(db.scalars(select(StoredFile.name))) == on_disk
        return on_disk

    return names


@pytest.fixture
def listed(pathologist):
    """Gives the cases that a search finds, by label."""

    def search(**filters):
        response = pathologist.get("/api/v1/cases", params=filters).raise_for_status()
        return {case["label"]: case for case in response.json()["items"]}

    return search
