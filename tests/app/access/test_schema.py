import subprocess
import sys
from pathlib import Path

from tests.support.browser import api_client

# Ids that exist, most of the time, or nearly every request would end at a 404.
CONFIGURATION = """
[dictionaries.ids]
values = [1, 2, 3]

[parameters]
"path.user_id" = 1  # not the test's own account, which it would lock out
""" + "\n".join(
    f'"path.{name}_id" = {{ dictionary = "ids", probability = 0.8 }}'
    for name in ("case", "match", "slide", "array", "core")
)


def test_schemathesis_finds_no_server_error(filled, server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with api_client(server.url, filled, "admin") as client:
        authorization = f"Authorization: {client.headers['Authorization']}"
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/openapi.json"]
        command += ["--header", authorization, "--checks", "not_a_server_error", "--phases", "fuzzing"]
        command += ["--max-examples", "10", "--seed", "1", "--generation-database", "none", "--no-color"]
        # These would put what it tests in the bin.
        command += ["--exclude-name-regex", r"^DELETE /api/v1/(cases|arrays)/[^/]+$"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-8000:]
        assert client.get("/api/v1/me").is_success
