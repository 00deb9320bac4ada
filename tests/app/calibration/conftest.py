import pytest

from tests.support.calibration import add_array, write_spots


@pytest.fixture(scope="session")
def spot_files(tmp_path_factory):
    return write_spots(tmp_path_factory.mktemp("spots"))


@pytest.fixture
def array(library, spot_files):
    return add_array(library, spot_files)


@pytest.fixture
def send_sheet(admin):
    def send(sheet, **fields):
        files = {"sheet": ("scores.csv", sheet.encode())}
        return admin.post(
            "/api/v1/admin/quickscore/past-scores", data={"marker": "er", **fields}, files=files
        )

    return send
