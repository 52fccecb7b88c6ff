import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from shapebeam import ShapebeamError
from shapebeam.base.device import choose_device
from shapebeam.generated import generate
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.rings import polygon, rotation, transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Model, read_network
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.model.scn.network import SCN, classifier
from shapebeam.model.scn.tuned import TunedSCN
from shapebeam.model.scn.views import turn
from shapebeam.model.views import Views

SHAPES = Shapes.of([generate(species, 0) for species in range(21)])
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.fixture
def network():
    return read_network(ModelFiles(GENERAL))


def test_scn_has_the_published_size_and_the_model_is_small():
    parameters = sum(p.numel() for module in (SCN(), classifier(70)) for p in module.parameters())
    assert round(parameters / 1e6, 1) == 3.0
    assert sum(map(len, ModelFiles(GENERAL).contents.values())) < 10e6


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@torch.no_grad()
def test_the_tuned_form_agrees_with_the_published_one(network, device, dtype):
    views = torch.from_numpy(Views(canvases(SHAPES), 36).render())
    exact = network.scn(views.view(-1, 1, 32, 32)).view(len(SHAPES), 36, -1).mean(1)
    tuned = TunedSCN(network.scn, torch.device(device), dtype)(views.flatten(0, 1).to(device, dtype))
    tuned = tuned.float().cpu().view(len(SHAPES), 36, -1).mean(1)
    assert torch.cosine_similarity(tuned - exact.mean(0), exact - exact.mean(0)).min() > 0.999


@torch.no_grad()
def test_a_views_output_does_not_depend_on_the_views_beside_it(network):
    tuned = TunedSCN(network.scn, torch.device("cpu"), torch.float32)
    views = torch.from_numpy(Views(canvases(SHAPES), 36).render()).flatten(0, 1)[:216]
    views[1] = 0
    together = tuned(views)
    for count in (1, 2, 37, 108):
        torch.testing.assert_close(tuned(views[:count]), together[:count], atol=0.01 * together.max(), rtol=0)


def test_views_that_were_first_turned_under_autocast_can_be_turned_outside_it():
    pictures = torch.from_numpy(canvases(SHAPES))
    with torch.autocast("cpu", torch.bfloat16):
        within = turn(pictures, 11)
    assert torch.equal(turn(pictures, 11), within)


def test_the_quick_form_has_the_published_gradients():
    torch.manual_seed(0)
    scn, views, weights = SCN().double(), torch.rand(6, 1, 32, 32).double(), torch.randn(6, 512)
    plain, quick = (
        torch.autograd.grad((f(views) * weights).sum(), [*scn.parameters()]) for f in (scn, scn.quick_forward)
    )
    torch.testing.assert_close(quick, plain, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("count", [36, 7])
def test_views_turn_counter_clockwise_and_are_never_clipped(count):
    arrow = polygon(np.array([[0, -1], [9, 0], [0, 1]]))
    (views,) = Views(canvases(Shapes.of([arrow])), count).render()
    turned = canvases(Shapes.of([transformed(arrow, rotation(360 * i / count)) for i in range(count)]), 32) / 255
    assert np.abs(views - turned).max() < 0.2
    assert views.sum((1, 2)) == pytest.approx(views[0].sum(), rel=0.02)
    assert np.argwhere(views[round(count / 4)] > 0.05)[:, 0].min() < 3  # After a quarter turn it points up.


@pytest.mark.parametrize("device", DEVICES)
def test_embeddings_depend_on_the_shape_alone(network, device):
    model = Model(network, device)
    together = model.embed(SHAPES).embedding
    assert together.shape == (21, 256)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    assert model.embed(Shapes.of([SHAPES[5]])).embedding[0] == pytest.approx(together[5], abs=0.002)
    moved = Shapes.of([transformed(shape, 3 * rotation(77) @ np.diag([-1, 1]), 50.0) for shape in SHAPES])
    assert (model.embed(moved).embedding * together).sum(1).min() > 0.98


def test_golden_vectors_hold_the_recipe_still(network):
    """If this fails, stored collections no longer match new queries: raise RECIPE and migrate them."""
    golden = json.loads(Path(__file__).with_name("golden.json").read_text())
    shapes = Shapes.of([[np.array(ring, np.float32) for ring in case["shape"]] for case in golden])
    embedding = Model(network, "cpu", torch.float32).embed(shapes).embedding
    np.testing.assert_allclose(embedding[:, :16], [case["embedding"] for case in golden], atol=1e-3)


def test_running_out_of_memory_shrinks_the_step(network):
    model = Model(network, "cpu")
    expected, roomy = model.embed(SHAPES).embedding, model.scn

    def cramped(views):
        if len(views) > 40:
            raise torch.OutOfMemoryError
        return roomy(views)

    model.scn = cramped
    np.testing.assert_allclose(model.embed(SHAPES).embedding, expected, atol=0.002)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    assert choose_device("auto").type == "cpu"
    with pytest.raises(ShapebeamError, match="no usable GPU"):
        choose_device("cuda")


def test_the_networks_need_neither_beam_nor_dask_nor_faiss():
    code = "import sys, shapebeam.learning.scn, shapebeam.model.predictor; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"apache_beam", "dask", "faiss"} & set(loaded)


@pytest.mark.parametrize(("recipe", "words"), [(0, "no longer read"), (2, "newer shapebeam")])
def test_a_model_of_another_recipe_is_refused(recipe, words, tmp_path):
    card = json.loads((Path(GENERAL) / "model.json").read_text()) | {"recipe": recipe}
    (shutil.copytree(GENERAL, tmp_path / "model") / "model.json").write_text(json.dumps(card))
    with pytest.raises(ShapebeamError, match=words):
        ModelFiles(str(tmp_path / "model"))
