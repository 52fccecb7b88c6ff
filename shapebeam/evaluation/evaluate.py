"""The `evaluate` command's function."""

import json
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from shapebeam.embedding.files import classifier_files
from shapebeam.errors import UsageError
from shapebeam.evaluation import protocols
from shapebeam.evaluation.classification import TEST_SPLIT, measure_learner, measure_model, wilks_lambda
from shapebeam.evaluation.retrieval import measure_retrieval
from shapebeam.learning.data import Labelled, read_labelled
from shapebeam.learning.methods import Learner
from shapebeam.outputs import MARK, own_file, write_file
from shapebeam.progress import Progress, silent
from shapebeam.schemas.evaluation import Evaluation
from shapebeam.searching.ranking import Ranking
from shapebeam.sheets import render, svg_path
from shapebeam.storage import Location

_TASKS = ("all", "retrieval", "classification")


def evaluate(
    collection: Location,
    *,
    model: Location | None = None,
    task: str = "all",
    rank: str = "match",
    method: str | None = None,
    candidates: int | None = None,
    classifier: str = "fusion",
    features: Iterable[str] | str | None = None,
    split: str | None = None,
    repeats: int = 3,
    leave_one_out: bool = False,
    tune: bool | None = None,
    group: str | None = None,
    turned: bool = False,
    from_scratch: bool = False,
    epochs: float = 20,
    seed: int = 0,
    device: str = "auto",
    out: Location | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Measure search (`rank` or `method`) and a `classifier` against the labels of a collection or data set.

    A data set's classifier is tested on its test split. Given a trained `model`, only that is measured.

    Search is measured among all the shapes or, given a `split`, among its test side. `tune` learns a
    method's weights on the training side; an SVM is tuned there unless `tune` is False. `out` names an
    HTML report, which gets a JSON file beside it.
    """
    if task not in _TASKS:
        raise UsageError(f"--task is one of {', '.join(_TASKS)}")
    how, learner = Ranking(rank, method, candidates), Learner.named(classifier, features, tune is not False)
    trained = classifier_files(model) if model else None
    page = own_file(out, ".html") if out else None
    numbers = page and own_file(page[:-4] + "json")
    data = read_labelled(collection, ["embedding", *learner.inputs], group, device, ("train", "test"))
    data = protocols.turned_at_random(data, seed) if turned else data
    if trained:
        data = replace(data, classes=tuple(dict.fromkeys(data.classes + trained.card.classes)))
    result = Evaluation(shapes=len(data.labels), classes=data.classes, turned=turned)
    if trained:
        result = result.replaced(classification=measure_model(data, trained, device))
    if task != "classification" and not trained:
        tests = protocols.repeated_splits(data, split or "50/50", repeats, seed) if split or (tune and method) else None
        result = result.replaced(
            retrieval=measure_retrieval(data, how, tests, bool(tune), bool(group), device, progress)
        )
    if task != "retrieval" and not trained:
        schedule = None
        if classifier == "scn":
            from shapebeam.learning.scn import Schedule

            schedule = Schedule(epochs, seed, device, progress)
        if leave_one_out:
            protocol, tests = "leave-one-out", protocols.leave_one_out(data)
        elif data.held_out.any() and not split:
            protocol, tests = TEST_SPLIT, [data.held_out]
        else:
            protocol = f"{split or '50/50'} split, {repeats} times"
            tests = protocols.repeated_splits(data, split or "50/50", repeats, seed)
        result = result.replaced(
            classification=measure_learner(data, learner, tests, protocol, schedule, from_scratch, progress),
            wilks_lambda={
                name: wilks_lambda(data.features[name], data.labels).round(4).tolist() for name in learner.inputs
            },
        )
    if page and numbers:
        write_file(numbers, json.dumps({"comment": MARK} | result.model_dump(), indent=1).encode())
        write_file(page, _report(result, data))
    return result


def _report(result: Evaluation, data: Labelled) -> bytes:
    counts = np.array(result.classification.confusion if result.classification else [[0]])
    cells = [
        (row, column, counts[row, column], counts[row, column] / counts[row].sum())
        for row, column in np.argwhere(counts)
    ]
    return render("evaluation.html", result=result, cells=cells, path=lambda row: svg_path(data.features.shapes[row]))
