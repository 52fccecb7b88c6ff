from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import png, write
from serving import serving

import shapebeam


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
    assert client.post(
        "api/search", content=png(0), headers={"origin": f"https://{client.base_url.netloc.decode()}"}
    ).is_success
    assert cli("serve", site / "out", "--host", "example.invalid").code == 2


def test_odd_requests_get_a_plain_answer(client, site):
    sheet = shapebeam.search(site / "out", "leaf-1/0.png")._repr_png_()
    for response, words in [
        (client.post("api/search", content=sheet), "a sheet"),
        (client.post("api/search?kind=path", content="M1 2 3Z"), "cut short"),
        (client.get("api/shapes", params={"where": "source=~nobody-at-all/x"}), "no path"),
        (client.get("api/shapes", params={"where": " " * 2000}), "1,000 characters"),
        (client.post("api/search?k=many", content=png(0)), "number of hits"),
    ]:
        assert (response.status_code, words in response.json()["detail"]) == (422, True)


def test_predictions_can_be_filtered_on_and_a_read_only_server_takes_no_edit(client):
    rows = client.get("api/shapes", params={"where": "predicted_label=leaf-1, probability>0.1, confidence=1.0"}).json()
    assert {row["label"] for row in rows["rows"]} == {"leaf-1"}
    assert client.post("api/edits", json={"ids": [rows["rows"][0]["id"]], "label": "x"}).status_code == 403


@pytest.fixture
def growing(tmp_path):
    shapebeam.ingest(write(tmp_path / "in", {"a.png": png(0)}), tmp_path / "out")
    with serving(tmp_path / "out") as (client, _):
        yield client, tmp_path


def test_it_follows_commits_without_a_failed_request(growing):
    (client, site), query, total = growing, png(6), 1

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
