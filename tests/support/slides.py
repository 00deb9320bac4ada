"""Putting slides in a library, as a browser does."""

import base64

import cv2
import numpy as np

from tests.support.slide_files import encoded, tissue

OCTETS = {"Content-Type": "application/offset+octet-stream"}


def upload_headers(name, size):
    return {
        "Upload-Length": str(size),
        "Upload-Metadata": f"filename {base64.b64encode(name.encode()).decode()}",
    }


def begin_upload(client, name, size):
    return client.post("/api/v1/uploads", headers=upload_headers(name, size))


def send(client, address, data, offset=0):
    return client.patch(address, content=data, headers=OCTETS | {"Upload-Offset": str(offset)})


def upload(client, name, data):
    """Send a whole file, and give the upload's id."""
    address = begin_upload(client, name, len(data)).headers["Location"]
    assert send(client, address, data).status_code == 204
    return address.rpartition("/")[2]


def add_slide(client, data=None, *, name="image.png", **scale):
    """Upload one image and give its slide's address. It is ready once the jobs have run."""
    body = {"uploads": [upload(client, name, data or encoded(tissue()))], **scale}
    response = client.post("/api/v1/slides", json=body)
    assert response.status_code == 201, response.text
    return f"/api/v1/slides/{response.json()[0]['slide']['id']}"


def picture(response):
    """The RGB or RGBA pixels of a response."""
    assert response.status_code == 200, response.text
    stored = cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(stored, cv2.COLOR_BGR2RGB if stored.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
