"""A card's troubles, by errors that are injected on the processor."""

import numpy as np
import pytest
import torch
from helpers import encoded, extracted, mask_of, photo, write

from shapebeam.base import steps
from shapebeam.base.device import running_on
from shapebeam.base.gpu_errors import GpuError
from shapebeam.base.steps import Steps
from shapebeam.generated import generate
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Model, read_network
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.silhouettes.network import Network

CPU = torch.device("cpu")
SHORTAGES = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    torch.AcceleratorError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED"),
]
FAULT = torch.AcceleratorError("CUDA error: an illegal memory access was encountered\nFor debugging consider...")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(steps, "_PAUSES", (0, 0))


def raising(error):
    def work(*_):
        raise error

    return work


@pytest.mark.parametrize("error", SHORTAGES, ids=["PyTorch", "driver", "cuBLAS", "cuDNN"])
def test_steps_shrink_until_they_fit_and_skip_nothing(error):
    def work(some):
        if some.stop - some.start > 3:
            raise error
        return list(range(some.start, some.stop))

    assert Steps(CPU, 80).run(work, 7, cost=10) == [[0, 1, 2], [3, 4, 5], [6]]


def test_a_passing_shortage_is_waited_out_and_the_steps_grow_back():
    errors = [SHORTAGES[0]] * 4

    def work(some):
        if errors:
            raise errors.pop()
        return some.stop - some.start

    sizes = Steps(CPU, 4).run(work, 500)
    assert sizes[0] == 1
    assert sizes[-1] == 4
    assert sum(sizes) == 500


@pytest.mark.parametrize(("error", "words"), [(SHORTAGES[2], "out of memory"), (FAULT, r"was encountered\); run")])
def test_a_card_that_cannot_work_gives_one_plain_line(error, words):
    with pytest.raises(GpuError, match=words):
        Steps(CPU, 4).run(raising(error), 4)


def test_other_errors_pass_unchanged():
    with pytest.raises(RuntimeError, match="sizes do not match"):
        Steps(CPU, 4).run(raising(RuntimeError("sizes do not match")), 4)


def test_every_network_of_the_model_survives_a_shortage():
    model = Model(read_network(ModelFiles(GENERAL)), "cpu", torch.float32)
    shapes = Shapes.of([generate(species, 0) for species in range(5)])
    embedding, points, refusing = model.embed(shapes).embedding, model.point_features(shapes), set()

    def cramped(network, inputs):
        if len(inputs[0]) > 1:
            refusing.add(network)
            raise SHORTAGES[2]

    for network in (model.network.contour, model.network.fusion):
        network.register_forward_pre_hook(cramped)
    np.testing.assert_allclose(model.embed(shapes).embedding, embedding, atol=1e-5)
    assert len(refusing) == 2
    model = Model(model.network, "cpu", torch.float32)
    model.network.matching.register_forward_pre_hook(cramped)
    np.testing.assert_allclose(model.point_features(shapes), points, atol=0.02)
    assert len(refusing) == 3


@pytest.mark.parametrize("error", [SHORTAGES[0], FAULT], ids=["shortage", "fault"])
def test_a_failing_card_ends_the_job_and_blames_no_photo(error, tmp_path, monkeypatch):
    monkeypatch.setattr(Network, "forward", raising(error))
    with pytest.raises(GpuError):
        extracted(write(tmp_path, {"a.png": encoded(photo(mask_of(generate(0, 0))))}))


def test_products_are_summed_in_full_precision_only_while_we_use_the_card():
    matmul, card = torch.backends.cuda.matmul, torch.device("cuda")
    first, second = running_on(card), running_on(card)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)  # As when two threads overlap.
        assert not matmul.allow_bf16_reduced_precision_reduction
    assert matmul.allow_bf16_reduced_precision_reduction
