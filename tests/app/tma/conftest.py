import pytest

from tests.support.tma import Array, slide_file


@pytest.fixture
def array(pathologist, run_jobs):
    """The generated slide, de-arrayed and scored."""
    array = Array(pathologist, {"Jane Doe.jpg": slide_file()}, whole_slide=True, antibody_clone="SP1")
    run_jobs()
    return array
