"""How well `review` finds wrong labels, and how the server bears edits and uploads."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import shapebeam
from benchmarks.common import Bench, main, served, show
from benchmarks.duplicates import made_up_collection
from shapebeam.collection.snapshot import Collection


def swapped_labels(bench: Bench) -> None:
    """A catalogue gives 5% of MPEG-7's shapes the label of another class."""
    found, out = [], shutil.copytree(bench.collection("mpeg7"), bench.fresh("swapped"))
    rows = Collection(out).table(["member", "label"]).to_pylist()
    for seed in range(5):
        rng, labels = np.random.default_rng(seed), {row["member"]: row["label"] for row in rows}
        classes, swapped = sorted(set(labels.values())), rng.choice(sorted(labels), len(labels) // 20, replace=False)
        for member in swapped:
            labels[member] = rng.choice([name for name in classes if name != labels[member]])
        catalogue = bench.work / f"swapped-{seed}.csv"
        catalogue.write_text("file,label\n" + "".join(f"{member},{label}\n" for member, label in labels.items()))
        shapebeam.ingest(bench.data("mpeg7"), out, labels=catalogue)
        found.append(100 * float(np.isin(swapped, shapebeam.review(out)["member"][:100].to_pylist()).mean()))
    show("Swapped labels among the first 100, %, in five draws", *found)


def edits(bench: Bench) -> None:
    """One every quarter of a second, while the earlier ones are being committed."""
    for collection in (bench.collection("mpeg7"), made_up_collection(bench, 1_000_000, 20)):
        with served(out := shutil.copytree(collection, bench.fresh("edited")), "--edit") as (client, _):
            times = []
            for row in client.get("api/shapes?limit=40").json()["rows"]:
                answer = client.post("api/edits", json={"ids": [row["id"]], "label": "edited"}).raise_for_status()
                times.append(1000 * answer.elapsed.total_seconds())
                time.sleep(0.25)
            started = time.perf_counter()
            while client.get("api/state").json()["waiting"]:
                time.sleep(0.1)
            title = f"An edit among {len(Collection(out)):,}: median and worst ms; seconds until in the tables"
            show(title, float(np.median(times)), max(times), time.perf_counter() - started)


def uploads(bench: Bench) -> None:
    """24 at once, of 57 MB each."""
    body = np.random.default_rng(0).bytes(57_000_000)
    with served(bench.collection("mpeg7")) as (client, server), ThreadPoolExecutor(24) as pool:
        before = peak = server.memory_info().rss
        asking, slowest = [pool.submit(client.post, "api/search", content=body) for _ in range(24)], 0.0
        while not all(future.done() for future in asking):
            peak = max(peak, server.memory_info().rss)
            slowest = max(slowest, client.get("health").elapsed.total_seconds())
            time.sleep(0.02)
    show("24 large uploads: MB more at the peak; the slowest /health in seconds", (peak - before) / 1e6, slowest)


if __name__ == "__main__":
    main(swapped_labels, edits, uploads)
