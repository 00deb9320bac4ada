"""Acinus as users install it: built from a clean copy of the source, and run far from the checkout."""

import csv
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import httpx2
import pytest
from PIL import Image

from acinus.synthetic.spots import ihc_spot
from app.settings import Settings
from tests.support.cases import write_library_sheet
from tests.support.processes import wait_until
from tests.support.server import Server

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_as_repository(target):
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).splitlines():
        if (CHECKOUT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, target / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-m."],
    ):
        run("git", *command, cwd=target)
    return target


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    """The command of a new environment, with this one's libraries but not its link to the checkout."""
    source = copy_as_repository(tmp_path / "source")
    requirement = f"git+{source.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)  # by way of the sdist
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    environment = tmp_path / "environment"
    venv.create(environment)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        environment / "bin/python",
        "install",
        "--no-deps",
        requirement,
    )
    (packages,) = environment.glob("lib/*/site-packages")
    assert {path.name for path in packages.iterdir() if "-" not in path.name} == {"acinus", "app", "worker"}
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    shutil.rmtree(source)
    return environment / "bin/acinus"


def test_installed_copy_serves_pages_and_runs_both_jobs(installed, tmp_path):
    settings = Settings(data=tmp_path / "library", encoder="none", workers=1)
    (tmp_path / "app.py").write_text("raise SystemExit('A file of the user shadowed the package.')")

    def acinus(*arguments):
        run(installed, *arguments, cwd=tmp_path, env=settings.environment())

    def rows(name):
        return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

    spot = ihc_spot(percent_positive=50, strength=3, seed=0, diameter_um=250)
    Image.fromarray(spot.field.rgb).save(tmp_path / "spot.png")
    acinus("score", "spot.png", "--mpp", "0.5", "--out", "scores.csv")
    assert rows("scores.csv")[0]["qsp"] == "4"

    acinus("import", write_library_sheet(tmp_path / "cases", 7))
    acinus("match", "cases/0.png", "--mpp", "0.5", "--out", "matches.csv")
    assert [row["rank"] for row in rows("matches.csv")] == list("12345")

    with (
        Server(settings, executable=installed) as server,
        httpx2.Client(base_url=server.url, timeout=60) as client,
    ):
        client.post(server.setup_link, data={"username": "admin", "password": "a long enough one"})
        assert "C6" in client.get("/cases").text
        for asset in ("css/base.css", "vendor/openseadragon.min.js", "vendor/htmx.min.js"):
            assert client.get(f"/static/{asset}").is_success
        wait_until(lambda: client.get("/readyz").json()["workers"])
