"""The examples in the folder of that name and in the docs."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import cv2
import pytest
import yaml
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from helpers import encoded, failures, mask_of, photo, png, specimens, tar_of, write, zip_of

import shapebeam
from shapebeam.generated import generate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_transforms_serve_an_unbounded_collection_of_paths(tmp_path):
    write(tmp_path, {f"{i}.tar": tar_of(specimens([i], range(3))) for i in range(2)})
    queue = [str(tmp_path / name) for name in ("0.tar", "1.tar", "0.tar", "lost.tar")]
    with beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([])) as pipeline:
        paths = pipeline | PeriodicImpulse(data=queue, fire_interval=0.01)
        assert not paths.is_bounded
        runpy.run_path(str(ROOT / "examples/from_a_queue.py"))["index_paths"](paths, str(tmp_path / "out"))
    assert shapebeam.commit(tmp_path / "out").rows == 6
    assert failures(tmp_path / "out")["code"].tolist() == ["unreadable"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```(sh|python)\n", page.read_text())], ids=lambda page: page.name
)
def test_the_docs_examples_run(page, tmp_path, monkeypatch, cli):
    """Blocks marked `sh` and `python` run in order, among the files that they mention. `console` blocks do not."""
    shapes, mask = specimens(range(3), range(6)), mask_of(generate(2, 0))
    files = {f"finds/{name}": data for name, data in shapes.items()}
    files |= {"finds.zip": zip_of(shapes), "vase.png": png(2, 9), "new/a.png": png(1, 9), "flat/vase-1.png": png(2)}
    files |= {
        "dig/photos/a.jpg": encoded(photo(mask), "JPEG"),
        "dig/masks/a.png": encoded(mask),
        "catalogue.csv": "file,label,site\n0.png,first,north\n",
    }
    outlines = {f"north/{i}.csv": "".join(f"{x},{y}\n" for x, y in generate(3, i, 80)[0]) for i in range(6)}
    files |= {f"leaves/{name}": data for name, data in shapes.items()} | {
        "arrowheads.zip": zip_of(outlines),
        "arrowheads.csv": "Find no,period\n" + "".join(f"{i},{'late' if i % 2 else 'early'}\n" for i in range(6)),
        "drawing.png": encoded(255 - cv2.Canny(mask, 50, 100)),
    }
    monkeypatch.chdir(write(tmp_path, files))
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            result = cli(*shlex.split(line, comments=True)[1:])
            assert result.code == 0, (line, result.err)


def test_the_tutorial_shows_what_happens(tmp_path, monkeypatch, cli):
    """But for its numbers, which may differ a little between processors."""
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/make_photos.py"))
    steps = re.findall(r"\$ shapebeam (?!serve)(.*)\n([^$`]*)", (ROOT / "docs/tutorial.md").read_text())
    assert len(steps) == 5
    for command, shown in steps:
        result = cli(*shlex.split(command))
        ours, theirs = (re.sub(r"\d[\d.]*", "", text).split() for text in (result.err + result.out, shown))
        assert ours == theirs


def test_the_docs_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_deployments_publish_no_port_and_their_keys_and_settings_work(tmp_path):
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    assert not any("ports" in service for service in services.values())
    objects = [item for path in ROOT.glob("deploy/kubernetes/*.yaml") for item in yaml.safe_load_all(path.read_text())]
    assert [item["spec"]["type"] for item in objects if item["kind"] == "Service"] == ["ClusterIP"]
    subprocess.run([ROOT / "deploy/make-keys.sh", tmp_path / "keys"], check=True, capture_output=True)
    write(tmp_path, {"dask.yaml": (ROOT / "deploy/dask.yaml").read_text().replace("/tls/", f"{tmp_path}/keys/tls/")})
    code = """
import distributed as d
local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
with d.LocalCluster(0, protocol="tls", security=d.Security(), **local) as cluster:
    print(d.Client(cluster.scheduler_address).scheduler_info()["address"][:6])
    try:
        d.Client(cluster.scheduler_address, security=d.Security.temporary(), timeout=1)
    except Exception:
        print("refused")
"""
    settings = os.environ | {"DASK_CONFIG": str(tmp_path / "dask.yaml")}
    assert subprocess.check_output([sys.executable, "-c", code], env=settings, text=True).split() == [
        "tls://",
        "refused",
    ]
