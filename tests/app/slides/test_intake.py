from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from acinus.slides import pyramid
from acinus.slides.errors import SlideError
from app.db import now
from app.jobs.housekeeping import remove_expired
from app.slides import intake, staging, uploads
from app.slides.tables import Slide, Upload
from app.storage.tables import StoredFile
from tests.support import slide_files as make
from tests.support.browser import account
from tests.support.slide_files import PATIENT, difference, encoded, tissue
from tests.support.slides import add_slide, picture, upload

RGB = tissue()
on_sqlite = pytest.mark.parametrize("database", ["sqlite"])


def on_disk(library):
    return sorted(
        path for name in ("files", "uploads") for path in (library.folder / name).rglob("*") if path.is_file()
    )


def upload_folder(client, folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [upload(client, path.relative_to(folder.parent).as_posix(), path.read_bytes()) for path in files]


def test_slide_waits_for_its_scale_and_records_where_that_came_from(pathologist, run_jobs):
    address = add_slide(pathologist, encoded(RGB, dpi=(72, 72)))
    assert pathologist.get(address).json()["state"] == "preparing"
    run_jobs()
    slide = pathologist.get(address).json()
    assert (slide["state"], slide["mpp"], "353 µm/px" in slide["problem"]) == ("needs scale", None, True)
    assert "Set the scale" in pathologist.get(f"/slides/{slide['id']}").text
    assert pathologist.put(f"{address}/scale", json={"mpp": 353}).status_code == 422
    slide = pathologist.put(f"{address}/scale", json={"objective": 40}).json()
    assert (slide["state"], slide["mpp"], slide["mpp_source"]) == ("ready", 0.25, "objective")
    pathologist.post(f"/slides/{slide['id']}/scale", data={"mpp": " 0,23", "objective": ""})
    slide = pathologist.get(address).json()
    assert (slide["mpp"], slide["mpp_source"]) == (0.23, "entered")


@on_sqlite
@pytest.mark.parametrize(
    ("data", "cause"), [(b"%PDF-1.7", "PDF"), (encoded(RGB, "JPEG")[:3000], "truncated")], ids=["pdf", "cut"]
)
def test_bad_file_fails_with_its_cause_and_harms_nothing(data, cause, pathologist, run_jobs, library):
    good = add_slide(pathologist, mpp=0.5)
    run_jobs()
    before = on_disk(library)
    bad = add_slide(pathologist, data, name="scan.jpg")
    run_jobs(may_fail=True)
    assert cause in pathologist.get(bad).json()["problem"]
    assert cause in pathologist.get(f"{bad}/thumbnail.jpg").text
    assert (on_disk(library), pathologist.get(good).json()["state"]) == (before, "ready")


def test_same_file_is_recognised_under_any_name_and_by_any_way_in(pathologist, run_jobs, library, tmp_path):
    address = add_slide(pathologist, name="a.png", mpp=0.5)
    run_jobs()
    [again] = pathologist.post(
        "/api/v1/slides", json={"uploads": [upload(pathologist, "b.PNG", encoded(RGB))]}
    ).json()
    (tmp_path / "c.png").write_bytes(encoded(RGB))
    staged = staging.stage(library, tmp_path / "c.png")
    with library.write() as db:
        local = intake.add(db, staged)
    assert again["known"]
    assert address == f"/api/v1/slides/{again['slide']['id']}" == f"/api/v1/slides/{local.id}"
    assert len(on_disk(library)) == 1


@on_sqlite
def test_claim_that_is_rolled_back_keeps_the_upload_and_nothing_else(pathologist, library):
    upload_id = upload(pathologist, "a.png", encoded(RGB))
    with suppress(ZeroDivisionError), library.write() as db:
        by = account(db, "pathologist")
        intake.claim_slides(db, uploads.finished(db, [upload_id], by=by), by=by)
        raise ZeroDivisionError
    assert [path.name for path in on_disk(library)] == [upload_id]


@pytest.mark.parametrize(("days", "files_left"), [(2, 2), (4, 1), (8, 0)])
def test_unused_upload_expires_after_three_days_and_unused_slide_after_seven(
    days, files_left, pathologist, library
):
    add_slide(pathologist)
    upload(pathologist, "b.png", b"never used")
    with library.write() as db:
        for table in (Slide, Upload):
            db.execute(update(table).values(created_at=now() - timedelta(days=days)))
    remove_expired(library)
    assert len(on_disk(library)) == files_left


@on_sqlite
def test_unreadable_local_file_leaves_nothing_behind(library, tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(RGB)[:2000])
    with pytest.raises(SlideError, match="truncated"):
        staging.stage(library, tmp_path / "a.png")
    assert on_disk(library) == []


@on_sqlite
@pytest.mark.parametrize("write", [make.mirax, make.vms, make.dicom_series])
def test_folder_and_zip_of_many_files_are_the_same_slide_and_keep_no_name(
    write, pathologist, run_jobs, library, tmp_path
):
    write(folder := tmp_path / PATIENT, RGB)
    (folder / ".DS_Store").write_bytes(b"litter")
    [loose] = pathologist.post("/api/v1/slides", json={"uploads": upload_folder(pathologist, folder)}).json()
    zipped = add_slide(
        pathologist, make.zipped(folder, tmp_path / "a.zip").read_bytes(), name=f"{PATIENT}.zip"
    )
    run_jobs()
    addresses = [f"/api/v1/slides/{loose['slide']['id']}", zipped]
    assert len({pathologist.get(address).json()["checksum"] for address in addresses}) == 1
    for address in addresses:
        assert difference(picture(pathologist.get(f"{address}/tiles/0/0/0.jpg")), RGB) < 3
    with library.read() as db:
        stored = [str(vars(row)) for table in (Slide, StoredFile) for row in db.scalars(select(table))]
        assert len(on_disk(library)) == db.scalar(select(func.count(StoredFile.name)))
    assert PATIENT not in "".join([*stored, *map(str, on_disk(library))])


@on_sqlite
def test_missing_part_is_named_and_the_others_need_not_be_sent_again(pathologist, tmp_path):
    make.mirax(folder := tmp_path / "drop", RGB)
    data, *others = upload_folder(pathologist, folder)
    assert "Data0000.dat" in pathologist.post("/api/v1/slides", json={"uploads": others}).text
    assert len(pathologist.post("/api/v1/slides", json={"uploads": [*others, data]}).json()) == 1


@on_sqlite
def test_large_flat_image_gets_a_pyramid_and_removal_takes_every_file(
    pathologist, run_jobs, library, monkeypatch
):
    monkeypatch.setattr(pyramid, "MAX_PIXELS_WITHOUT_PYRAMID", 1000)
    address = add_slide(pathologist, mpp=0.5)
    run_jobs()
    assert [path.suffix for path in on_disk(library)] == [".tif", ".png"]
    assert difference(picture(pathologist.get(f"{address}/tiles/0/0/0.jpg")), RGB) < 3
    assert pathologist.delete(address).status_code == 204
    assert (on_disk(library), pathologist.get(address).status_code) == ([], 404)


@on_sqlite
def test_slide_in_an_allowed_folder_is_read_in_place_until_it_changes(
    pathologist, run_jobs, library, tmp_path
):
    (scans := tmp_path / "scans").mkdir()
    path = make.svs(scans / f"{PATIENT}.svs", RGB)
    assert pathologist.post("/api/v1/uploads/from-server", json={"path": str(scans)}).status_code == 403
    library.settings.import_folders = [scans]
    offered = pathologist.post("/api/v1/uploads/from-server", json={"path": str(scans)})
    added = pathologist.post("/api/v1/slides", json={"uploads": [offered.json()[0]["id"]]})
    run_jobs()
    slide_id = added.json()[0]["slide"]["id"]
    tile = f"/api/v1/slides/{slide_id}/tiles/0/0/0.jpg"
    assert difference(picture(pathologist.get(tile)), RGB) < 3
    assert on_disk(library) == []
    assert PATIENT not in offered.text + added.text + pathologist.get(f"/slides/{slide_id}").text
    make.svs(path, RGB[:128])
    assert "moved or changed" in pathologist.get(tile).text
    pathologist.delete(f"/api/v1/slides/{slide_id}")
    assert path.exists()


@on_sqlite
def test_nothing_outside_the_allowed_folders_is_read(pathologist, library, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    (outside := tmp_path / "outside.png").write_bytes(encoded(RGB))
    (scans / "link.png").symlink_to(outside)
    library.settings.import_folders = [scans]
    for typed in (str(outside), "../outside.png", "link.png", str(scans), "\0"):
        refusal = pathologist.post("/api/v1/uploads/from-server", json={"path": typed})
        assert "allowed server folders" in refusal.json()["detail"]


@on_sqlite
def test_staged_files_that_were_recorded_outlast_a_later_error(library, tmp_path):
    (image := tmp_path / "image.png").write_bytes(encoded(RGB))
    with suppress(ConnectionError), staging.staging(library) as staged:
        staging.store(library, staged, image, staging.part_checksums(image), link=False)
        with library.write() as db:
            db.add_all(staged.stored)
        raise ConnectionError
    assert len(on_disk(library)) == 1
