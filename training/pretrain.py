"""Train the general model: `python -m training.pretrain ICONS WORK`. docs/model.md has the details.

With `--start MODEL` it goes on from that model, on fresh specimens and for longer. Every stage keeps
its result in WORK, so an interrupted run goes on where it stopped.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn

from shapebeam.base.arrays import Array
from shapebeam.base.storage import Folder
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Model, network_bytes, read_network
from shapebeam.model.files import CARD, GENERAL, WEIGHTS, ModelFiles, model_location
from shapebeam.model.network import BRANCH, Embedder
from shapebeam.model.scn.views import turn_each
from shapebeam.schemas.model import FORMAT, RECIPE, ModelCard
from training.corpus import Corpus, build_corpus
from training.fusion import fit_fusion
from training.learn import Pairs, branch_loss, learn, teacher_targets
from training.matching import matching_loss
from training.scores import HeldOut
from training.teacher import own_targets, teacher_features

FIRST_STEPS = {"scn": 5000, "contour": 9000, "matching": 3000}
LATER_STEPS = {"scn": 11000, "contour": 12000, "matching": 4000}
_VIEWS = 3  # Of each specimen in a step. The head is linear, so a mean over 36 only has less noise.


def train_scn(network: Embedder, corpus: Corpus, targets: Tensor, steps: int, work: Path) -> None:
    pictures = torch.from_numpy(canvases(corpus.shapes))
    branch = nn.ModuleList([network.scn, network.view_head])

    def encode(specimens: Tensor) -> Tensor:
        count = len(specimens)
        degrees = 360 * (torch.rand(count, 1) + torch.arange(_VIEWS) / _VIEWS)
        zoom = 1 - 0.06 * torch.rand(count, 2)
        zoom[:, 0] *= 2 * torch.randint(2, (count,)) - 1
        views = turn_each(pictures[specimens], degrees, zoom).flatten(0, 1)[:, None]
        pooled: Tensor = network.view_head(network.scn.quick_forward(views).view(count, _VIEWS, -1).mean(1))
        return pooled

    learn(branch, branch_loss(encode, Pairs(corpus, targets)), steps, work / "scn.pt")


def train_contour(network: Embedder, corpus: Corpus, targets: Tensor, steps: int, work: Path) -> None:
    encode = _on_signatures(network.contour, corpus, work)
    learn(network.contour, branch_loss(encode, Pairs(corpus, targets)), steps, work / "contour.pt")


def train_matching(network: Embedder, corpus: Corpus, targets: Tensor, steps: int, work: Path) -> None:
    encode = _on_signatures(network.matching, corpus, work)
    learn(network.matching, matching_loss(encode, Pairs(corpus, targets)), steps, work / "matching.pt")


def _on_signatures(network: nn.Module, corpus: Corpus, work: Path) -> Callable[[Tensor], Tensor]:
    signatures = _signatures(corpus, work / "signatures.npy")

    def encode(specimens: Tensor) -> Tensor:
        # The network reads every other point, and must not care which.
        shift = int(torch.randint(2, ()))
        vectors: Tensor = network(torch.from_numpy(signatures[specimens.numpy()]).float().roll(shift, 2))
        return vectors

    return encode


def _signatures(corpus: Corpus, path: Path) -> Array:
    if not path.exists():
        chunks = np.array_split(np.arange(len(corpus.shapes)), 200)
        halves = [Shapes.of([corpus.shapes[i] for i in chunk]).signatures.astype(np.float16) for chunk in chunks]
        np.save(path, np.concatenate(halves))
    signatures: Array = np.load(path, mmap_mode="r")
    return signatures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("icons", type=Path, help="a folder of the icon sets' npm tarballs")
    parser.add_argument("work", type=Path)
    parser.add_argument("--start", help="a model's folder. Its weights are trained further, and it is the teacher")
    parser.add_argument("--only", choices=FIRST_STEPS, help="train one branch, so that another can run beside it")
    arguments = parser.parse_args()
    work, start = arguments.work, arguments.start and ModelFiles(model_location(arguments.start))
    before: Any = start.card.training if start else {"seed": -1, "steps": dict.fromkeys(FIRST_STEPS, 0)}
    seed, steps = before["seed"] + 1, LATER_STEPS if start else FIRST_STEPS
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "corpus.parquet").exists():
        build_corpus(arguments.icons, work / "corpus.parquet", seed)
    corpus = Corpus.read(work / "corpus.parquet")
    torch.manual_seed(seed)
    network = read_network(start) if start else Embedder()
    targets = own_targets(network, corpus, work) if start else teacher_targets(teacher_features(corpus, work), BRANCH)
    for name, train in (("contour", train_contour), ("matching", train_matching), ("scn", train_scn)):
        if arguments.only in (None, name):
            train(network, corpus, targets, steps[name], work)
    if not arguments.only:
        fit_fusion(network, corpus)
        done = {name: count + before["steps"][name] for name, count in steps.items()}
        save(network, corpus, {"seed": seed, "kinds": len(corpus.names), "steps": dict(done)}, Folder(GENERAL))


def save(network: Embedder, corpus: Corpus, training: dict[str, JsonValue], folder: Folder) -> None:
    held_out = HeldOut(corpus)
    vectors = Model(network, "cpu").embed(held_out.shapes).vectors()
    scores: dict[str, JsonValue] = {name: dict(held_out.score(values)) for name, values in vectors.items()}
    card = ModelCard(format=FORMAT, recipe=RECIPE, training=training | {"held_out": scores}).model_dump_json(indent=1)
    folder.write(WEIGHTS, network_bytes(network))
    folder.write(CARD, card.encode())
    print(card)


if __name__ == "__main__":
    main()
