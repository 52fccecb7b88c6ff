import base64
import csv
import io
import re

import numpy as np
from helpers import png, wait_for
from playwright.sync_api import expect
from serving import TRICK, serving

from shapebeam.generated import generate

SEND = """([kind, text]) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "a.png"));
    const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
    document.dispatchEvent(new Kind(kind, {dataTransfer: data, clipboardData: data}));
}"""


def send(page, kind, data):
    expect(page.locator("#summary")).to_contain_text("shapes")
    page.evaluate(SEND, [kind, base64.b64encode(data).decode()])


def type_into(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def draw(page, points):
    box = page.locator("#pad").bounding_box()
    for i, (x, y) in enumerate(points.tolist()):
        page.mouse.move(box["x"] + 15 + x, box["y"] + 15 + y)
        if i == 0:
            page.mouse.down()
    page.mouse.up()


def test_a_shape_opens_and_every_step_has_an_address(client, page):
    page.goto(str(client.base_url))
    type_into(page, "Label", TRICK)
    expect(page.locator(".card b")).to_have_text([TRICK] * 2)
    page.locator(".card a").first.dblclick()
    expect(page.locator(".detail h2")).to_have_text(f"{TRICK}/a.png")
    page.get_by_text("Search for more like it").click()
    page.reload()
    expect(page.locator("#query h2")).to_have_text(f"{TRICK}/a.png")
    wait_for(lambda: page.locator(".card img").first.evaluate("image => image.naturalWidth"))
    with page.expect_download() as saving:
        page.get_by_text("Save hits as CSV").click()
    assert next(csv.DictReader(io.StringIO(saving.value.path().read_text("utf-8-sig"))))["label"] == f"'{TRICK}"
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Label", exact=True)).to_have_value(TRICK)


def test_finding_by_name_and_filters_that_explain_themselves(client, page):
    page.goto(str(client.base_url))
    type_into(page, "Find", "PHOTO")
    expect(page.locator(".caption")).to_have_text(["vessel-2/photo.jpg"])
    type_into(page, "Filter", "label=vesel-2")
    expect(page.locator("#message")).to_contain_text("did you mean 'vessel-2'")
    page.route("**/api/shapes?*", lambda route: route.abort())
    type_into(page, "Filter", "")
    expect(page.locator("#message")).to_contain_text("does not answer")


def test_strokes_form_one_drawing_and_can_be_undone(client, page):
    page.goto(f"{client.base_url}#/search")
    outline = generate(2, 7, 170)[0][::3]
    draw(page, outline[: len(outline) // 2])
    half = page.locator("#query path").get_attribute("d")
    draw(page, outline[len(outline) // 2 :][::-1])
    expect(page.locator("#query path")).not_to_have_attribute("d", half)
    expect(page.locator(".card b").first).to_have_text("vessel-2")
    page.get_by_text("Undo stroke").click()
    expect(page.locator("#query path")).to_have_attribute("d", half)

    page.get_by_text("Clear").click()
    arc = np.exp(1j * np.linspace(0.7, 2 * np.pi - 0.7, 30))
    for radius in (80, 50):
        draw(page, 85 + radius * np.c_[arc.real, arc.imag])
    assert page.locator("#pad").evaluate("pad => pad.getContext('2d').getImageData(240, 240, 1, 1).data[0]") == 255


def test_an_upload_outlasts_a_touch_and_a_reload_and_its_hits_are_in_view(client, phone):
    phone.goto(str(client.base_url))
    send(phone, "drop", png(0, 9))
    expect(phone.locator(".card b").first).to_have_text("beast-0")
    expect(phone.locator(".card").first).to_be_in_viewport()
    send(phone, "paste", png(1, 9))
    expect(phone.locator(".card b").first).to_have_text("leaf-1")
    address = phone.url
    phone.locator("#pad").tap()
    assert phone.url == address
    phone.locator("[name=silhouette]").select_option("alpha")
    expect(phone.locator("#message")).to_have_text("The image has no transparency")
    expect(phone.locator("#message")).to_be_in_viewport()
    phone.reload()
    expect(phone.locator(".card b").first).to_have_text("leaf-1")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_overviews(client, page):
    page.goto(str(client.base_url))
    for view, words in {
        "Doubtful": "1 doubtful",
        "Failures": "1 failure",
        "Review": "deserve a look",
        "Corrections": "--edit",
        "Duplicates": "1 group",
    }.items():
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator("#message")).to_contain_text(words)
    expect(page.locator(".best")).to_contain_text(re.compile(r"Best file.*120 × 120"))
    type_into(page, "Label", "leaf-1")
    expect(page.locator("#message")).to_contain_text("0 groups")

    page.get_by_role("link", name="Morphospace").click()
    colour = page.locator(".legend li", has_text="leaf-1 (4)").locator("path").get_attribute("fill")
    type_into(page, "Label", "leaf-1")
    expect(page.locator(".space path")).to_have_count(4)
    expect(page.locator(".legend path")).to_have_attribute("fill", colour)
    page.locator(".space path").last.dispatch_event("click")
    expect(page.locator(".detail b")).to_have_text("leaf-1")


def test_a_wrong_token_gets_a_message_and_another_try(site, page):
    with serving(site / "out", "--token", "sesame") as (client, _):
        assert [client.get(path).status_code for path in ("api/status", "api/shapes", "health")] == [401, 401, 200]
        page.goto(str(client.base_url))
        type_into(page, "Token", "sésam")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        type_into(page, "Token", "“sesame” ")
        expect(page.locator(".card").first).to_be_visible()


def test_a_piece_is_drawn_as_an_open_curve_or_has_its_break_marked(client, page):
    page.goto(f"{client.base_url}#/search?fragment=true")
    outline = generate(0, 1, 170)[0]
    draw(page, outline[: len(outline) // 2])
    expect(page.locator(".card").first).to_contain_text(re.compile(r"beast-0/1.png.*(9\d|100)% of the edge"))
    expect(page.locator("#query .laid")).to_be_visible()

    send(page, "drop", png(2, 3))
    expect(page.locator(".card .caption").first).to_have_text("vessel-2/3.png")
    for place in ({"x": 75, "y": 5}, {"x": 140, "y": 75}):
        page.locator("#query svg").click(position=place)
    expect(page.locator("#query .laid")).to_be_visible()
    expect(page.locator(".card .caption").first).to_have_text("vessel-2/3.png")
