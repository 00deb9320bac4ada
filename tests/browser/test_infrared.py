import pytest
from PIL import Image
from playwright.sync_api import expect

from acinus.infrared.cell_types import CellType, paint
from tests.support.infrared import case_with_next_section


@pytest.mark.parametrize("database", ["sqlite"])
def test_colour_coded_image_is_attached_explained_and_accepted(admin_page, library, tmp_path):
    page = admin_page
    case_id, section = case_with_next_section(library)
    Image.fromarray(paint(section.types)).save(tmp_path / "map.png")
    page.goto(f"/cases/{case_id}/infrared")
    page.get_by_label("Choose files").set_input_files(tmp_path / "map.png")
    page.get_by_label("Pixel size").fill("6,25")
    page.get_by_role("button", name="Attach").click()
    for kind in (CellType.EMPTY, CellType.EPITHELIUM, CellType.STROMA):
        page.get_by_label(f"Cell type of {kind.colour}").select_option(kind.word)
    page.get_by_role("button", name="Save and register").click()
    expect(page.get_by_text("Good fit")).to_be_visible()
    page.get_by_label("Strength of the overlay").press("End")
    expect(page.locator("#overlay")).to_have_attribute("opacity", "1")
    page.locator("#overlay").drag_to(page.locator(".picture"), target_position={"x": 500, "y": 300})
    expect(page.get_by_role("button", name="Accept and use this map")).to_be_hidden()
    page.get_by_role("button", name="Keep this position").click()
    page.get_by_label("I have looked").check()
    page.get_by_role("button", name="Accept and use this map").click()
    expect(page.get_by_role("button", name="Stop using this map")).to_be_visible()
