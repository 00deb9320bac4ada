"""The docs' commands and examples work as printed, and their links and settings exist."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from acinus.synthetic.prostate import prostate_field
from acinus.synthetic.spots import ihc_spot
from app.settings import PREFIX, Settings
from tests.support.browser import api_client
from tests.support.cases import write_library_sheet
from tests.support.filled import REFERENCES
from tests.support.server import ACINUS

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
LIBRARIES = ("acinus-data", "my-library")  # which the examples take to exist
SERVERS = re.compile(r"acinus (serve|demo|worker)")  # which never end, and have tests of their own


def examples(page):
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            yield [sys.executable, "-c", code]
        else:
            lines = [
                line for line in code.splitlines() if line.startswith("acinus ") and not SERVERS.match(line)
            ]
            yield from (["sh", "-c", line] for line in lines)


@pytest.fixture
def desk(filled, tmp_path):
    """A folder with the files and libraries that the examples name."""
    desk = write_library_sheet(tmp_path / "desk", REFERENCES).parent
    for number in (1, 2):
        core = prostate_field(pattern=2 + number, seed=100 + number, size_um=200, core=True)
        Image.fromarray(core.field.rgb).save(desk / f"core{number}.jpg")
    spot = Image.fromarray(
        ihc_spot(percent_positive=40, strength=2, seed=0, diameter_um=160, mpp=0.23).field.rgb
    )
    array = Image.new("RGB", (600, 400), spot.getpixel((0, 0)))
    for place in range(6):
        array.paste(spot.resize((160, 160)), (20 + 200 * (place % 3), 20 + 200 * (place // 3)))
    array.save(desk / "array.jpg")
    (desk / "spots").mkdir()
    for name in ("spot.jpg", "spots/A-1.jpg"):
        spot.save(desk / name)
    for name in LIBRARIES:
        (desk / name).symlink_to(filled.folder)
    return desk


@pytest.mark.parametrize("database", ["sqlite"])
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.stem)
def test_examples_run(page, desk, filled, request):
    environment = {"PATH": f"{ACINUS.parent}:/usr/bin:/bin", "ACINUS_ENCODER": "none"}
    if "TOKEN" in page.read_text():
        url = request.getfixturevalue("server").url
        with api_client(url, filled) as client:
            environment |= {"SERVER": url, "TOKEN": client.headers["Authorization"].split()[1]}
    for command in examples(page):
        result = subprocess.run(
            command, cwd=desk, env=environment, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"


def test_links_lead_somewhere():
    def leads_somewhere(page, path, anchor):
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        return anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_headline_figures_are_those_of_their_benchmarks():
    rows = re.findall(r"^\| \[.*\]\((docs/benchmarks/.*?)\).*?\|(.*)", (ROOT / "README.md").read_text(), re.M)
    assert len(rows) == 4
    for page, cells in rows:
        figures, measured = (re.findall(r"\d+\.\d+", text) for text in (cells, (ROOT / page).read_text()))
        assert len(figures) == 2
        assert set(figures) <= set(measured), page


def test_every_setting_is_documented():
    documented = set(re.findall(rf"`{PREFIX}(\w+)`", (ROOT / "docs/guide/admin.md").read_text()))
    assert documented == {name.upper() for name in Settings.model_fields}


def test_help_loads_no_scientific_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", ACINUS, "--help"], capture_output=True, text=True
    )
    assert "dearray" in result.stdout
    assert not {"numpy", "cv2", "onnxruntime", "sqlalchemy", "fastapi"} & set(result.stderr.split())
