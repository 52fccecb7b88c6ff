"""Classifying shapes that were not learned from, and scoring the guesses."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from shapebeam.base.arrays import Array
from shapebeam.base.progress import Progress
from shapebeam.evaluation.protocols import SAME
from shapebeam.evaluation.retrieval import MISTAKES
from shapebeam.learning.data import Labelled
from shapebeam.learning.methods import Learner
from shapebeam.model.classifier import nearest_example, softmax
from shapebeam.model.files import ModelFiles
from shapebeam.schemas.evaluation import Classification, Mistake

if TYPE_CHECKING:
    from shapebeam.learning.scn import Schedule

TEST_SPLIT = "the test split"
_STEP = 2048


class _Guesses(NamedTuple):
    rows: Array
    classes: Array
    chances: Array
    """Of each of those classes, for each of those rows."""


def measure_learner(
    data: Labelled,
    learner: Learner,
    tests: list[Array],
    protocol: str,
    schedule: "Schedule | None",
    from_scratch: bool,
    progress: Progress,
) -> Classification:
    for name in learner.inputs:
        data.features.raw(name)  # Once, rather than in every split.
    guesses, views_right = [], []
    for done, test in enumerate(tests, 1):
        rows, train = np.flatnonzero(test), data.take(np.flatnonzero(~test))
        classes, labels = np.unique(train.labels, return_inverse=True)
        if schedule:
            by_view = _scn_scores(train, labels, data.take(rows), schedule, from_scratch)
            views_right.append((classes[by_view.argmax(2)] == data.labels[rows, None]).mean())
            chances = softmax(by_view.mean(1))
        else:
            chances = learner.fit(train.features, labels, train.groups).probabilities(data.features.take(rows))
        guesses.append(_Guesses(rows, classes, chances))
        progress("Classifying", done, len(tests))
    method = learner.method + (f" on {', '.join(learner.inputs)}" if learner.inputs else "")
    result = _scored(data, guesses, method, protocol)
    return result.replaced(view_accuracy=100 * np.mean(views_right)) if views_right else result


def measure_model(data: Labelled, files: ModelFiles, device: str) -> Classification:
    """Of a trained model, whose classes must be among those of `data`. It is tested on a data set's test split."""
    from shapebeam.model.predictor import Predictor

    predictor, rows = Predictor(files, device), np.flatnonzero(data.held_out | ~data.held_out.any())
    chances, known = [], 0
    for shapes in map(data.features.shapes.take, np.array_split(rows, len(rows) // _STEP + 1)):
        embedded = predictor.model.embed(shapes)
        chances.append(predictor.probabilities(shapes, embedded))
        known += int(np.count_nonzero(nearest_example(predictor.arrays, embedded.embedding) > SAME))
    classes = np.array(list(map(data.classes.index, files.card.classes)))
    protocol = (TEST_SPLIT if data.held_out.any() else "all") + f", {len(rows):,} shapes"
    if known:
        protocol += f", of which it was trained on {known:,} or more"
    return _scored(
        data, [_Guesses(rows, classes, np.concatenate(chances))], f"the trained {files.card.method} model", protocol
    )


def _scored(data: Labelled, trials: list[_Guesses], method: str, protocol: str) -> Classification:
    tested, given = [trial.rows for trial in trials], [trial.classes[trial.chances.argmax(1)] for trial in trials]
    sureness = [trial.chances.max(1) for trial in trials]
    rows, guesses, sure = map(np.concatenate, (tested, given, sureness))
    truths = data.labels[rows]
    accuracies = [(guess == data.labels[some]).mean() for some, guess in zip(tested, given, strict=True)]
    precision, recall, f1, _ = precision_recall_fscore_support(
        truths, guesses, labels=np.unique(truths), average="macro", zero_division=0
    )
    wrong = {rows[i]: i for i in np.argsort(sure) if guesses[i] != truths[i]}
    return Classification(
        method=method,
        protocol=protocol,
        accuracy=100 * (guesses == truths).mean(),
        accuracy_spread=0 if protocol == "leave-one-out" else 100 * np.std(accuracies),
        view_accuracy=None,
        precision=100 * precision,
        recall=100 * recall,
        f1=100 * f1,
        confusion=confusion_matrix(truths, guesses, labels=range(len(data.classes))).tolist(),
        mistakes=tuple(
            _mistake(data, rows[i], guesses[i], sure[i])
            for i in sorted(wrong.values(), key=lambda i: -sure[i])[:MISTAKES]
        ),
    )


def _scn_scores(train: Labelled, labels: Array, test: Labelled, schedule: "Schedule", from_scratch: bool) -> Array:
    from shapebeam.learning.scn import train_scn
    from shapebeam.model.embedding import Model, read_network
    from shapebeam.model.predictor import view_scores

    network = read_network(ModelFiles(train.model))
    network.scn, head = train_scn(None if from_scratch else network.scn, train.features.shapes, labels, schedule)
    return view_scores(Model(network, schedule.device), head, test.features.shapes)


def _mistake(data: Labelled, row: int, guess: int, sureness: float) -> Mistake:
    members = np.flatnonzero(data.labels == guess)
    embedding = data.features["embedding"]
    nearest = members[(embedding[members] @ embedding[row]).argmax()] if len(members) else row
    label, given = data.classes[data.labels[row]], data.classes[guess]
    return Mistake(member=data.members[row], label=label, given=given, score=sureness, row=row, other_row=nearest)


def wilks_lambda(values: Array, labels: Array) -> Array:
    """For each feature, the share of its variance that lies within classes. Less tells classes apart better."""
    centred = values - values.mean(0, dtype=np.float64)
    sums = np.zeros((labels.max() + 1, values.shape[1]))
    np.add.at(sums, labels, centred)
    between = (sums**2 / np.maximum(np.bincount(labels), 1)[:, None]).sum(0)
    shares: Array = 1 - between / np.maximum(np.square(centred).sum(0), 1e-300)
    return shares
