"""Each network by itself: whether it agrees with the processor, and how fast it is."""

import time

import numpy as np
import torch

from benchmarks.common import seconds
from benchmarks.gpu.inputs import AGREEMENT, general_model, low_cosine, photo, published_model, specimens
from benchmarks.gpu.trial import Trial
from shapebeam.base.arrays import Array
from shapebeam.base.device import running_on
from shapebeam.geometry.canvas import canvases
from shapebeam.learning.scn import Schedule, train_scn
from shapebeam.model.embedding import Inputs, Model, read_network
from shapebeam.model.files import GENERAL, ModelFiles
from shapebeam.model.predictor import view_scores
from shapebeam.model.scn.views import turn
from shapebeam.schemas.model import VIEWS
from shapebeam.silhouettes.inference import LoadedNetwork, find_maps
from shapebeam.silhouettes.learned import Segmenter
from shapebeam.silhouettes.maps import SIDE, Look
from shapebeam.silhouettes.pictures import resized


def agreement(trial: Trial) -> None:
    shapes, species = specimens(trial.size(70, 7), range(trial.size(10, 4)))
    model, published = general_model(trial.device), published_model()
    print(f"PyTorch {torch.__version__}, {model.precision} on {model.device}")
    ours, exact = model.embed(shapes), published.embed(shapes)
    centre = exact.scn.mean(0)
    trial.check("Low cosine of the centred SCN output", low_cosine(ours.scn - centre, exact.scn - centre), AGREEMENT)
    trial.check("Low cosine of the embedding", low_cosine(ours.embedding, exact.embedding), AGREEMENT)
    points = low_cosine(model.point_features(shapes), published.point_features(shapes))
    trial.check("Low cosine of the contours' points", points, 0.99)
    change = _bulls_eye(ours.embedding, species) - _bulls_eye(exact.embedding, species)
    trial.check("Change in the bull's-eye score", change, -0.2, 0.2)


def _bulls_eye(vectors: Array, species: Array) -> float:
    members = np.count_nonzero(species == 0)
    nearest = (-vectors @ vectors.T).argsort(1)[:, : 2 * members]
    return float(100 * (species[nearest] == species[:, None]).sum(1).mean() / members)


@torch.inference_mode()
def scn(trial: Trial) -> None:
    model, (shapes, _) = general_model(trial.device), specimens(trial.size(512, 8), range(1))
    views = turn(torch.from_numpy(canvases(shapes)).to(model.device), VIEWS, model.precision).flatten(0, 1)
    rounds = trial.size(20, 1)

    def forward() -> None:
        with running_on(model.device):
            for _ in range(rounds):
                features = model.scn(views)
            features[0, 0].item()  # Waits for the card.

    trial.aim("Views a second, SCN alone", rounds * len(views) / seconds(forward), 3_000_000)
    inputs = Inputs.of(shapes)
    trial.note("Shapes a second, all networks with their transfers", len(shapes) / seconds(lambda: model.run(inputs)))


def cutting(trial: Trial) -> None:
    pictures = np.stack([resized(photo(number), (SIDE, SIDE)) for number in range(trial.size(64, 4))])
    network = LoadedNetwork(trial.device)
    pairs = list(zip(network(pictures), LoadedNetwork("cpu", torch.float32)(pictures), strict=True))
    subject = np.mean([exact.subject > 0 for _, exact in pairs])
    trial.check("Share of the pixels that are subject", float(subject), 0.02, 0.6)
    changed = np.mean([(ours.subject > 0) != (exact.subject > 0) for ours, exact in pairs])
    trial.check("Share of the pixels that change sides", float(changed), most=0.002)
    trial.note("Looks a second, with their transfers", len(pictures) / seconds(lambda: network(pictures)))


def segmenter(trial: Trial) -> None:
    """With random weights in the form of DINOv2-small, since the real ones would have to be downloaded."""
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    form = Dinov2Config(hidden_size=384, num_attention_heads=6, num_hidden_layers=trial.size(12, 1))
    Dinov2Model(form).save_pretrained(trial.folder)
    ours, theirs = (Segmenter(str(trial.folder), device) for device in (trial.device, "cpu"))
    photos = [resized(photo(number), (ours.backbone.side,) * 2) for number in range(trial.size(16, 2))]
    first = np.stack([maps.subject for maps in find_maps([Look(pixels) for pixels in photos], trial.device)])
    subjects = ours(photos, first)
    trial.check("Share of the log-odds that are finite", float(np.isfinite(subjects).mean()), 1)
    changed = np.mean((subjects > 0) != (theirs(photos, first) > 0))
    trial.check("Share of the pixels that change sides", float(changed), most=0.01)
    trial.note("Photos a second, with their transfers", len(photos) / seconds(lambda: ours(photos, first)))


def training(trial: Trial) -> None:
    species, network, times = trial.size(14, 3), read_network(ModelFiles(GENERAL)), list[float]()
    shapes, labels = specimens(species, range(12))
    schedule = Schedule(trial.size(20, 2), device=trial.device, progress=lambda *_: times.append(time.perf_counter()))
    network.scn, head = train_scn(network.scn, shapes, labels, schedule, kept_back=np.arange(0, len(labels), 6))
    unseen, truth = specimens(species, range(12, 18))
    answers = view_scores(Model(network, trial.device), head, unseen).mean(1).argmax(1)
    trial.check("Share of unseen shapes that are classified rightly", float(np.mean(answers == truth)), 0.8)
    trial.note("Steps a second", 1 / float(np.median(np.diff(times))))
