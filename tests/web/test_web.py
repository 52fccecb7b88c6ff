import base64
import csv
import io
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from helpers import COMMAND, encoded, features, mask_of, photo, png, specimens, wait_for, write
from playwright.sync_api import expect, sync_playwright

import shapebeam
from shapebeam.generated import generate

TRICK = "=1+1<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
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


def serving(site, *options):
    process = subprocess.Popen(
        [*COMMAND, "serve", site / "out", "--port", "0", *options], stderr=subprocess.PIPE, text=True
    )
    try:
        with httpx.Client(base_url=process.stderr.readline().split()[-1], trust_env=False, timeout=60) as client:
            yield client
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def client(site):
    yield from serving(site)


@pytest.fixture
def locked(site):
    yield from serving(site, "--token", "sesame")


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page, problems = browser.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: "127.0.0.1" in request.url or problems.append(request.url))
        yield page
        browser.close()
    assert problems == []


def test_the_api(client, site):
    answer = client.post("api/search?k=3", content=png(2, 8)).json()
    assert ([hit["label"] for hit in answer["hits"]], next(iter(answer["probabilities"]))) == (
        ["vessel-2"] * 3,
        "vessel-2",
    )
    (row,) = client.get("api/shapes", params={"where": "method=backdrop"}).json()["rows"]
    assert client.get(f"api/shapes/{row['id']}/similar").json()["hits"][0]["id"] == row["id"]
    original = client.get(f"api/shapes/{row['id']}/picture").content
    path = (site / "in/vessel-2/photo.jpg").rename(site / "away.jpg")
    fallback = client.get(f"api/shapes/{row['id']}/picture")
    path.rename(site / "in/vessel-2/photo.jpg")
    assert (fallback.headers["content-type"], fallback.content != original) == ("image/jpeg", True)
    assert client.post("api/search?kind=outline", content="0,0\n4,0\n1,3").json()["query"]["method"] == "outline"
    assert {"/api/search", "/health"} <= set(client.get("openapi.json").json()["paths"])


def test_refusals(client, site, cli):
    assert client.post("api/search", content=str(site / "in/leaf-1/0.png")).status_code == 422
    assert client.post("api/search", content=(bytes(1 << 20) for _ in range(65))).status_code == 413
    assert [client.get(f"api/shapes/{i}/picture").status_code for i in (1, 2**70, "..%2F..")] == [404, 422, 404]
    assert client.get("api/shapes?where=nonsense").status_code == 422
    assert client.get("api/status", headers={"host": "example.invalid"}).status_code == 400
    assert client.post("api/search", content=png(0), headers={"origin": "http://example.invalid"}).status_code == 403
    assert cli("serve", site / "out", "--host", "example.invalid").code == 2


def test_a_token_guards_the_api_and_the_page_asks_for_it(locked, page):
    assert [locked.get(path).status_code for path in ("api/status", "api/shapes", "health")] == [401, 401, 200]
    assert locked.get("api/status", headers={"authorization": "Bearer sesam"}).status_code == 401
    page.goto(str(locked.base_url))
    page.get_by_label("Token").fill("sesame")
    page.get_by_role("button", name="Open").click()
    expect(page.locator(".card").first).to_be_visible()


def test_the_page(client, page):
    first, message = page.locator(".card b").first, page.locator("#message")
    page.goto(str(client.base_url))
    page.locator("[name=label]").select_option(TRICK)
    expect(page.locator(".card b")).to_have_text([TRICK] * 2)
    page.locator(".card").first.click()
    expect(message).to_have_text("2 hits")
    expect(page.locator(".card .laid")).to_have_count(2)
    wait_for(lambda: page.locator(".card img").first.evaluate("image => image.naturalWidth"))
    with page.expect_download() as saving:
        page.get_by_text("Save hits as CSV").click()
    assert [row["label"] for row in csv.DictReader(io.StringIO(saving.value.path().read_text("utf-8-sig")))] == [
        f"'{TRICK}"
    ] * 2
    page.locator("[name=label]").select_option("")

    expect(message).to_have_text("20 hits")
    box = page.locator("#pad").bounding_box()
    for i, (x, y) in enumerate(generate(2, 7, 200)[0].tolist()):
        page.mouse.move(box["x"] + 20 + x, box["y"] + 20 + y)
        page.mouse.down() if i == 0 else None
    page.mouse.up()
    expect(first).to_have_text("vessel-2")
    expect(page.locator("#query")).to_contain_text("%")
    drawn = page.locator("#query path").get_attribute("d")
    page.get_by_label("Invert").check()
    expect(page.locator("#query path")).not_to_have_attribute("d", drawn)

    send = """([kind, text]) => {
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "a.png"));
        const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
        document.dispatchEvent(new Kind(kind, {dataTransfer: data, clipboardData: data}));
    }"""
    for kind, species, label in (("drop", 0, "beast-0"), ("paste", 1, "leaf-1")):
        page.evaluate(send, [kind, base64.b64encode(png(species, 9)).decode()])
        expect(first).to_have_text(label)
    page.locator("[name=silhouette]").select_option("alpha")
    expect(message).to_have_text("the image has no transparency")

    for view, words in {
        "Duplicates": "1 group",
        "Doubtful": "1 doubtful",
        "Failures": "1 failure",
        "Morphospace": "placed by outline",
    }.items():
        page.get_by_role("button", name=view, exact=True).click()
        expect(message).to_contain_text(words)
    page.locator(".space path").last.dispatch_event("click")
    expect(message).to_contain_text("hits")


def test_it_follows_commits_without_a_failed_request(client, site):
    query, total = png(6), len(features(site / "out"))

    def ask():
        while client.post("api/search", content=query).raise_for_status().json()["hits"][0]["member"] != "new/2.png":
            pass

    with ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(ask) for _ in range(2)]
        for i, data in enumerate([png(13), png(20), query]):
            write(site / "in", {f"new/{i}.png": data})
            shapebeam.reindex(site / "out", keep_days=0)
        assert [future.result(60) for future in asking] == [None, None]
    assert client.get("api/shapes").json()["total"] == total + 3
