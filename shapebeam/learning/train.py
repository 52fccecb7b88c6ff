"""Training a model on a collection's labels, and writing its folder."""

from typing import Any

import numpy as np
import safetensors.numpy

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.base.ownership import require_free
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Folder, Location, locate
from shapebeam.learning.data import Labelled, read_labelled
from shapebeam.learning.methods import Learner
from shapebeam.learning.tuning import tune_method
from shapebeam.model.files import CARD, CHECKPOINT, CLASSIFIER, WEIGHTS, ModelFiles, has_learned_embedding
from shapebeam.schemas.model import FORMAT, RECIPE, ModelCard
from shapebeam.schemas.options import LearnOptions, check_keywords
from shapebeam.splitting.splits import sample, split_groups

_EXAMPLES = 5000
_UNFAMILIAR = 2  # The percentage of a class's own members that would get no label.


def train(
    collection: Location,
    out: Location,
    *,
    method: str = "fusion",
    matcher: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> ModelCard:
    """Fit a classifier to the labels of a collection or prepared data set, and save it in the folder `out`.

    `matcher` is a `search` method whose weights or tolerance are to be learned as well. SCN's training
    goes on from its last checkpoint if it was interrupted.
    `options` are the fields of `LearnOptions`.
    """
    check_keywords(options, LearnOptions)
    how, folder = LearnOptions.among(options), Folder(locate(out))
    learner = Learner.named(method, how.features)
    _check_ours(folder)
    data = read_labelled(collection, ["embedding", *learner.inputs], how.group, how.device)
    tuning = tune_method(matcher, data.features, data.labels) if matcher else {}
    if method == "scn":
        weights, arrays, embedding = _train_scn(data, how, progress, folder)
    else:
        weights, embedding = ModelFiles(data.model).contents[WEIGHTS], data.features["embedding"]
        arrays = learner.fit(data.features, data.labels, data.groups).arrays
    learned = method == "scn" or has_learned_embedding(ModelFiles(data.model))
    card = ModelCard(
        format=FORMAT,
        recipe=RECIPE,
        method=method,
        classes=data.classes,
        inputs=learner.inputs,
        tuning=tuning,
        training={"shapes": len(data.labels), "seed": how.seed, "matcher": matcher, "learned_embedding": learned},
    )
    arrays = arrays | _familiarity(embedding, data)
    folder.write(CARD, card.model_dump_json(indent=1).encode())
    folder.delete([CLASSIFIER])  # Until the last write, the folder is ours but not a whole model.
    folder.write(WEIGHTS, weights)
    folder.write(CLASSIFIER, safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()}))
    folder.delete([CHECKPOINT])
    return card


def _check_ours(folder: Folder) -> None:
    if "/store/models/" in folder.location:
        raise ShapebeamError("a collection's own model cannot be replaced; choose another --out")
    try:
        ours = bool(ModelCard.model_validate_json(folder.read(CARD)).classes)
    except (OSError, ValueError):
        ours = False
    if not ours:
        require_free(folder, "a trained shapebeam model", CHECKPOINT)


def _train_scn(
    data: Labelled, how: LearnOptions, progress: Progress, folder: Folder
) -> tuple[bytes, dict[str, Array], Array]:
    from shapebeam.learning.scn import Schedule, train_scn
    from shapebeam.model.embedding import Model, network_bytes, read_network
    from shapebeam.model.fitting import refit_to_scn

    network, shapes = read_network(ModelFiles(data.model)), data.features.shapes
    schedule = Schedule(how.epochs, how.seed, how.device, progress, folder)
    start = None if how.from_scratch else network.scn
    network.scn, head = train_scn(start, shapes, data.labels, schedule, _for_calibration(data))
    refit_to_scn(network, shapes.take(sample(data.labels, _EXAMPLES)), how.device)
    return network_bytes(network), head, Model(network, how.device).embed(shapes).embedding


def _for_calibration(data: Labelled) -> Array:
    """A sixth of the shapes, or about 1,000, in whole groups and of classes that have others to learn from."""
    share, order = min(1 / 6, 1000 / len(data.labels)), np.random.default_rng(0).random(len(data.labels))
    is_kept = split_groups(data.labels, data.groups, np.array([1 - share, share]), order) == 1
    return np.flatnonzero(is_kept & np.isin(data.labels, data.labels[~is_kept]))


def _familiarity(embedding: Array, data: Labelled) -> dict[str, Array]:
    rows = sample(data.labels, _EXAMPLES)
    examples, labels, groups = embedding[rows], data.labels[rows], data.groups[rows]
    kin = (labels[:, None] == labels) & (groups[:, None] != groups)
    nearest = np.where(kin, examples @ examples.T, -1).max(1)[kin.any(1)]
    least = np.percentile(nearest, _UNFAMILIAR) if len(nearest) else 0.5
    return {"examples": examples.astype(np.float16), "familiar": np.array([least], np.float32)}
