import hashlib
import shutil

import pytest

from app.slides import receiving
from tests.support.slide_files import encoded, tissue
from tests.support.slides import begin_upload, send, upload

IMAGE = encoded(tissue())


def test_interrupted_upload_resumes_to_the_same_checksum_even_after_a_restart(pathologist):
    address = begin_upload(pathologist, "a.png", len(IMAGE)).headers["Location"]
    body = {"uploads": [address.rpartition("/")[2]]}
    send(pathologist, address, IMAGE[:1000])
    assert pathologist.post("/api/v1/slides", json=body).status_code == 409
    assert send(pathologist, address, IMAGE[2000:], 2000).status_code == 409
    send(pathologist, address, IMAGE[1000:3000], 1000)
    receiving._digests.clear()
    assert pathologist.head(address).headers["Upload-Offset"] == "3000"
    assert send(pathologist, address, IMAGE[3000:], 3000).headers["Upload-Offset"] == str(len(IMAGE))
    [added] = pathologist.post("/api/v1/slides", json=body).json()
    assert added["slide"]["checksum"] == hashlib.sha256(IMAGE).hexdigest()


@pytest.mark.parametrize("database", ["sqlite"])
def test_size_and_disk_space_are_checked_before_any_byte(pathologist, library):
    too_large = begin_upload(pathologist, "a.svs", 51 * 10**9)
    assert (too_large.status_code, "limit is 50 GB" in too_large.text) == (413, True)
    library.settings.max_upload_gb = 10**9
    free = shutil.disk_usage(library.folder).free
    assert begin_upload(pathologist, "a.svs", free * 55 // 100).status_code == 201
    assert "disk has room for" in begin_upload(pathologist, "b.svs", free * 55 // 100).text


@pytest.mark.parametrize("database", ["sqlite"])
def test_upload_takes_no_more_than_it_declared_and_no_path_outside_its_folder(pathologist):
    address = begin_upload(pathologist, "a.png", 10).headers["Location"]
    assert "More bytes" in send(pathologist, address, bytes(11)).text
    assert "outside its folder" in begin_upload(pathologist, "../a.png", 10).text


@pytest.mark.parametrize("database", ["sqlite"])
def test_upload_is_its_senders_alone(client_as, pathologist, library):
    assert begin_upload(client_as(None), "a.png", 10).status_code == 401
    assert begin_upload(client_as("viewer"), "a.png", 10).status_code == 403
    upload_id, other = upload(pathologist, "a.png", IMAGE), client_as("pathologist", "other")
    address = f"/api/v1/uploads/{upload_id}"
    assert other.head(address).status_code == other.delete(address).status_code == 404
    assert other.post("/api/v1/slides", json={"uploads": [upload_id]}).status_code == 404
    assert pathologist.delete(address).status_code == 204
    assert not list((library.folder / "uploads").iterdir())
