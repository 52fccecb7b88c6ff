"""The `evaluate` command's function."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from shapebeam.base.outputs import write_file
from shapebeam.base.ownership import MARK, own_file
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Location
from shapebeam.evaluation import protocols
from shapebeam.evaluation.classification import TEST_SPLIT, measure_learner, measure_model, wilks_lambda
from shapebeam.evaluation.retrieval import measure_retrieval
from shapebeam.learning.data import Labelled, read_labelled
from shapebeam.learning.methods import Learner
from shapebeam.model.files import classifier_files
from shapebeam.rendering.sheets import render, svg_path
from shapebeam.schemas.evaluation import Classification, Evaluation, Retrieval
from shapebeam.schemas.options import LearnOptions, ProtocolOptions, check_keywords
from shapebeam.searching.ranking import Ranking

_HALVES = "50/50"
_LEARNED = (
    "The collection's model was trained on these shapes, which would flatter it, so the general model was measured. "
    "--classifier scn trains anew within each split."
)


def evaluate(
    collection: Location,
    *,
    model: Location | None = None,
    out: Location | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Measure search (`rank` or `method`) and a `classifier` against a collection's labels, or its field `by`.

    A data set's classifier is tested on its test split. Given a trained `model`, only that is measured.

    Search is measured among all the shapes or, given a `split`, among its test side. `tune` learns a
    method's weights on the training side; an SVM is tuned there unless `tune` is False. `out` names an
    HTML report, which gets a JSON file beside it. `options` are the fields of `ProtocolOptions` and `LearnOptions`.
    """
    check_keywords(options, ProtocolOptions, LearnOptions)
    asked, learning = ProtocolOptions.among(options), LearnOptions.among(options)
    ranking = Ranking(asked.rank, asked.method, asked.candidates)
    learner = Learner.named(asked.classifier, learning.features, asked.tune is not False)
    trained = classifier_files(model) if model else None
    page = own_file(out, ".html") if out else None
    numbers = page and own_file(page[:-4] + "json")
    inputs, note = ["embedding", *learner.inputs], None
    data = read_labelled(collection, inputs, learning.group, learning.device, ("train", "test"), asked.by)
    if not trained and protocols.was_learned_from(data):
        data, note = protocols.with_general_model(data, learning.device), _LEARNED
    if asked.turned:
        data = protocols.turned_at_random(data, learning.seed)
    if trained:
        data = replace(data, classes=tuple(dict.fromkeys(data.classes + trained.card.classes)))
    result = Evaluation(shapes=len(data.labels), classes=data.classes, turned=asked.turned, by=asked.by, note=note)
    if trained:
        result = result.replaced(classification=measure_model(data, trained, learning.device))
    if asked.task != "classification" and not trained:
        result = result.replaced(retrieval=_retrieval(data, ranking, asked, learning, progress))
    if asked.task != "retrieval" and not trained:
        lambdas = {name: wilks_lambda(data.features[name], data.labels).round(4).tolist() for name in learner.inputs}
        result = result.replaced(
            classification=_classification(data, learner, asked, learning, progress), wilks_lambda=lambdas
        )
    if page and numbers:
        write_file(numbers, json.dumps({"comment": MARK} | result.model_dump(), indent=1).encode())
        write_file(page, _report(result, data))
    return result


def _retrieval(
    data: Labelled, ranking: Ranking, asked: ProtocolOptions, how: LearnOptions, progress: Progress
) -> Retrieval:
    tests = None
    if asked.split or (asked.tune and asked.method):
        tests = protocols.repeated_splits(data, asked.split or _HALVES, asked.repeats, how.seed)
    return measure_retrieval(data, ranking, tests, bool(asked.tune), bool(how.group), how.device, progress)


def _classification(
    data: Labelled, learner: Learner, asked: ProtocolOptions, how: LearnOptions, progress: Progress
) -> Classification:
    schedule = None
    if learner.method == "scn":
        from shapebeam.learning.scn import Schedule

        schedule = Schedule(how.epochs, how.seed, how.device, progress)
    if asked.leave_one_out:
        protocol, tests = "leave-one-out", protocols.leave_one_out(data)
    elif data.held_out.any() and not asked.split:
        protocol, tests = TEST_SPLIT, [data.held_out]
    else:
        protocol = f"{asked.split or _HALVES} split, {asked.repeats} times"
        tests = protocols.repeated_splits(data, asked.split or _HALVES, asked.repeats, how.seed)
    return measure_learner(data, learner, tests, protocol, schedule, how.from_scratch, progress)


def _report(result: Evaluation, data: Labelled) -> bytes:
    counts = np.array(result.classification.confusion if result.classification else [[0]])
    cells = [
        (row, column, counts[row, column], counts[row, column] / counts[row].sum())
        for row, column in np.argwhere(counts)
    ]
    return render("evaluation.html", result=result, cells=cells, path=lambda row: svg_path(data.features.shapes[row]))
