"""Train the general model: `python -m training.pretrain ICONS WORK`. docs/model.md has the details.

Every stage keeps its result in WORK, so an interrupted run goes on where it stopped.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn

from shapebeam.base.arrays import Array
from shapebeam.base.storage import Folder
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.embedding import Model, network_bytes
from shapebeam.model.files import CARD, GENERAL, WEIGHTS
from shapebeam.model.network import BRANCH, Embedder
from shapebeam.model.scn.views import turn_each
from shapebeam.schemas.model import FORMAT, RECIPE, ModelCard
from training.corpus import Corpus, build_corpus
from training.fusion import fit_fusion
from training.learn import Pairs, branch_loss, learn, teacher_targets
from training.matching import matching_loss
from training.scores import HeldOut
from training.teacher import teacher_features

SEED = 0
STEPS = {"scn": 5000, "contour": 9000, "matching": 3000}
_VIEWS = 3  # Of each specimen in a step. The head is linear, so a mean over 36 only has less noise.


def train_scn(network: Embedder, corpus: Corpus, targets: Tensor, work: Path) -> None:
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

    learn(branch, branch_loss(encode, Pairs(corpus), targets), STEPS["scn"], work / "scn.pt")


def train_contour(network: Embedder, corpus: Corpus, targets: Tensor, work: Path) -> None:
    encode = _on_signatures(network.contour, corpus, work)
    learn(network.contour, branch_loss(encode, Pairs(corpus), targets), STEPS["contour"], work / "contour.pt")


def train_matching(network: Embedder, corpus: Corpus, targets: Tensor, work: Path) -> None:
    encode = _on_signatures(network.matching, corpus, work)
    learn(
        network.matching,
        matching_loss(encode, Pairs(corpus), targets),
        STEPS["matching"],
        work / "matching.pt",
    )


def _on_signatures(network: nn.Module, corpus: Corpus, work: Path) -> Callable[[Tensor], Tensor]:
    signatures = _signatures(corpus, work / "signatures.npy")

    def encode(specimens: Tensor) -> Tensor:
        # The network reads every other point, and must not care which.
        vectors: Tensor = network(
            torch.from_numpy(signatures[specimens.numpy()]).float().roll(int(torch.randint(2, ())), 2)
        )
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
    parser.add_argument("--only", choices=STEPS, help="train one branch, so that the other can run beside it")
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "corpus.parquet").exists():
        build_corpus(arguments.icons, work / "corpus.parquet", SEED)
    corpus = Corpus.read(work / "corpus.parquet")
    targets = teacher_targets(teacher_features(corpus, work), BRANCH)
    torch.manual_seed(SEED)
    network = Embedder()
    for name, train in (("scn", train_scn), ("contour", train_contour), ("matching", train_matching)):
        if arguments.only in (None, name):
            train(network, corpus, targets, work)
    if not arguments.only:
        fit_fusion(network, corpus)
        save(network, corpus, Folder(GENERAL))


def save(network: Embedder, corpus: Corpus, folder: Folder) -> None:
    held_out = HeldOut(corpus)
    vectors = Model(network, "cpu").embed(held_out.shapes).vectors()
    scores: dict[str, JsonValue] = {name: dict(held_out.score(values)) for name, values in vectors.items()}
    training: dict[str, JsonValue] = {
        "seed": SEED,
        "kinds": len(corpus.names),
        "steps": dict(STEPS),
        "held_out": scores,
    }
    card = ModelCard(format=FORMAT, recipe=RECIPE, training=training).model_dump_json(indent=1)
    folder.write(WEIGHTS, network_bytes(network))
    folder.write(CARD, card.encode())
    print(card)


if __name__ == "__main__":
    main()
