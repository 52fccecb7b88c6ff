import shutil

import pytest
from helpers import encoded, mask_of, photo, png, specimens, write
from playwright.sync_api import expect, sync_playwright
from serving import TRICK, serving

import shapebeam
from shapebeam.generated import generate

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    files = specimens(range(4), range(4)) | {f"{TRICK}/a.png": png(5), f"{TRICK}/b.png": png(5), "bad.png": b""}
    write(
        folder / "in",
        files
        | {"vessel-2/photo.jpg": encoded(photo(mask_of(generate(2, 9))), "JPEG"), "tool-3/tiny.png": png(3, 0, 30)},
    )
    shapebeam.ingest(folder / "in", folder / "out")
    shapebeam.train(folder / "out", folder / "model")
    shapebeam.reindex(folder / "out", model=folder / "model")
    return folder


@pytest.fixture(scope="session")
def client(site):
    with serving(site / "out") as (client, _):
        yield client


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


def watched(context):
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.on("request", lambda request: "127.0.0.1" in request.url or problems.append(request.url))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def page(browser):
    yield from watched(browser.new_context(ignore_https_errors=True))


@pytest.fixture
def phone(browser):
    yield from watched(browser.new_context(viewport={"width": 380, "height": 700}, has_touch=True, is_mobile=True))
