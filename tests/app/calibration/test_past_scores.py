from app.db import now
from app.tma import readings
from app.tma.forms import ReadingIn
from app.tma.outcomes import deciding_reading
from app.tma.tables import TissueArray
from tests.support.browser import account
from tests.support.calibration import PAST_SCORES, cores


def recorded(library):
    found = {name: deciding_reading(core) for name, core in cores(library).items()}
    return {name: (reading.qsp, reading.qss) for name, reading in found.items() if reading}


def test_a_sheet_is_previewed_then_recorded_once_however_it_names_the_cores(array, send_sheet, library):
    assert send_sheet(PAST_SCORES).json()["new"] == 5
    assert recorded(library) == {}
    messy = "ER audit 2019\n\nTMA;Row;Col;Proportion;Intensity;Percent (%);Notes\n"
    messy += "trial;a;2;2;1,0;12,5;ok\nTRIAL;2;3;-;N/A;;lost\n"
    found = send_sheet(messy, confirm=True).json()
    assert (found["new"], found["blank"], found["scores"][0]["percent"], found["columns"]["Notes"]) == (
        1,
        1,
        12.5,
        None,
    )
    assert send_sheet(messy, confirm=True).json()["scores"][0]["effect"] == "already imported"
    assert send_sheet("image,qsp,qss\nscans\\a-2.PNG,3,1\nB-1,4,2\n", confirm=True).json()["new"] == 2
    assert recorded(library) == {"A-2": (3, 1), "B-1": (4, 2)}


def test_a_negative_core_needs_no_strength_and_a_lost_one_no_score(array, send_sheet, library):
    assert send_sheet("core,qsp,qss\nA-1,0,\nA-2,0,n/a\nA-3,No core,\n", confirm=True).is_success
    assert recorded(library) == {"A-1": (0, 0), "A-2": (0, 0)}


def test_every_bad_row_is_named_and_nothing_is_recorded(array, send_sheet, library):
    sheet = "position,QSP,QSS\nA-1,0,0\nA-2,7,1\nA-3,0,2\nZ-9,1,1\nA1,0,0\nB-1,3,\n"
    response = send_sheet(sheet, confirm=True)
    assert response.status_code == 422
    assert response.json()["detail"].splitlines() == [
        "Row 3, column QSP: “7” is not between 0 and 6.",
        "Row 4: QSP is 0 exactly when QSS is 0, so they cannot be 0 and 2.",
        "Row 5: there is no core “Z-9” of this marker.",
        "Row 6: this core is in row 2 too.",
        "Row 7: give both QSP and QSS.",
    ]
    assert "needs the columns QSP and QSS" in send_sheet("position,qsp\nA-1,2\n").text
    assert "no core" in send_sheet(PAST_SCORES, marker="PR").text
    assert recorded(library) == {}


def test_a_position_that_two_arrays_have_needs_its_array(spot_files, array, send_sheet, library):
    with library.write() as db:
        db.add(other := TissueArray(name="Other", marker="ER", layout=array.layout, sample_share=0))
        moved = db.merge(cores(library)["B-1"])
        moved.array, moved.row = other, 1
    assert "2 arrays have a core “A-1”" in send_sheet(PAST_SCORES).text
    assert send_sheet("position,qsp,qss\nA1,1,1", array_id=other.id).json()["scores"][0]["array"] == "Other"


def test_readings_made_here_and_signed_off_arrays_are_left_alone(array, send_sheet, library):
    with library.write() as db:
        readings.record(
            db, db.merge(cores(library)["A-2"]), ReadingIn(qsp=6, qss=3), by=account(db, "pathologist")
        )
    assert send_sheet(PAST_SCORES, confirm=True).json()["new"] == 4
    assert recorded(library)["A-2"] == (6, 3)
    with library.write() as db:
        db.get(TissueArray, array.id).signed_off_at = now()
    assert "signed off" in send_sheet("position,qsp,qss\nB-3,1,1").text
