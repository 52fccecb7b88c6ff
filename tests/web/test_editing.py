import shutil

import cv2
import pytest
from helpers import encoded, features, mask_of, photo, png, specimens, wait_for, write
from playwright.sync_api import expect
from serving import serving

import shapebeam
from shapebeam.generated import generate

MASK = mask_of(generate(2, 9))


@pytest.fixture
def out(tmp_path):
    """The photo's mask lacks its lower part."""
    write(
        tmp_path,
        {
            "photos/vase.png": encoded(photo(MASK)),
            "masks/vase.png": encoded(cv2.rectangle(MASK.copy(), (0, 130), (200, 200), 0, -1)),
        },
    )
    shapebeam.ingest(
        write(tmp_path / "in", specimens([0, 1], range(2)) | {"new/a.png": png(1, 5)}),
        tmp_path / "out",
        pattern=r"(?P<label>.+-\d)/",
    )
    shapebeam.ingest(tmp_path / "photos", tmp_path / "out", masks=tmp_path / "masks/{stem}.png")
    return tmp_path / "out"


def labels(out):
    return shapebeam.status(out).labels.counts


def test_labelling_excluding_and_undoing_by_keyboard(out, page):
    with serving(out, "--edit") as (client, _):
        page.goto(f"{client.base_url}#/browse?label=beast-0")
        expect(page.locator(".card")).to_have_count(2)
        for key in ("ArrowRight", " ", "ArrowRight", " ", "l", *"cat", "Enter"):
            page.keyboard.press(key)
        wait_for(lambda: labels(out).get("cat") == 2)

        page.get_by_role("link", name="Suggestions").click()
        expect(page.locator(".card")).to_contain_text(["Suggested: leaf-1"])
        for key in ("ArrowRight", "a"):
            page.keyboard.press(key)
        wait_for(lambda: labels(out).get("leaf-1") == 3)

        page.goto(f"{client.base_url}#/browse?find=beast")
        expect(page.locator(".card b")).to_have_text(["cat"] * 2)
        for key in ("ArrowRight", "x"):
            page.keyboard.press(key)
        expect(page.locator(".card")).to_have_count(1)
        page.keyboard.press("u")
        expect(page.locator(".card")).to_have_count(2)
        page.get_by_role("link", name="Corrections").click()
        expect(page.locator("td:nth-child(4)")).to_have_text(["undone", "applied", "applied"])

        # Accepting two different suggestions makes two edits, and one undo takes both back.
        ids = [
            client.get("api/shapes", params={"find": name}).json()["rows"][0]["id"] for name in ("beast-0/0", "new/")
        ]
        client.post("api/edits", json={"ids": ids, "label": ""})
        page.get_by_role("link", name="Suggestions").click()
        expect(page.locator(".card")).to_have_count(2)
        page.get_by_role("button", name="All").click()
        page.keyboard.press("a")
        wait_for(lambda: labels(out).get("cat") == 2 and client.get("api/corrections").json()["total"] == 6)
        expect(page.locator(".card input:checked")).to_have_count(0)
        page.get_by_role("link", name="Browse").click()
        expect(page.locator(".card")).to_have_count(6)
        page.keyboard.press("u")
        wait_for(lambda: labels(out) == {"cat": 1, "leaf-1": 2, "photos": 1}, 30)


def test_mending_by_a_click_and_following_a_rebuilt_collection(out, page, tmp_path):
    def area():
        return features(out).set_index("member")["shape_area"]["vase.png"]

    with serving(out, "--edit") as (client, _):
        page.goto(f"{client.base_url}#/browse?find=vase")
        page.locator(".card a").click()
        page.get_by_text("Mend the silhouette").click()
        before, box = page.locator(".mending .edge").get_attribute("d"), page.locator(".mending image").bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 0.72 * box["height"])
        expect(page.locator(".edge")).not_to_have_attribute("d", before)
        page.keyboard.press("Enter")
        expect(page.locator(".detail")).to_be_visible()
        wait_for(lambda: shapebeam.status(out).corrections and not shapebeam.status(out).waiting_edits)
        assert area() == pytest.approx((MASK > 0).sum(), rel=0.05)

    with serving(out) as (client, _):
        page.goto(str(client.base_url))
        expect(page.locator(".card")).to_have_count(6)
        shutil.rmtree(out)
        for source in ("in/beast-0", "in/leaf-1", "in/new"):  # As many versions as it had.
            shapebeam.ingest(tmp_path / source, out)
        expect(page.locator(".card")).to_have_count(5)


def test_an_edit_survives_a_crash_and_no_other_site_can_make_one(out):
    with serving(out, "--edit") as (client, process):
        wish = {"ids": [client.get("api/shapes").json()["rows"][0]["id"]], "label": "kept"}
        assert client.post("api/edits", json=wish, headers={"origin": "http://example.invalid"}).status_code == 403
        assert client.post("api/edits", json=wish).json()["rows"][0]["label"] == "kept"
        process.kill()
    assert shapebeam.reindex(out).labels.counts["kept"] == 1
