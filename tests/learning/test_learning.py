import json

import numpy as np
import pandas as pd
import pytest
from helpers import features, png, specimens, write
from sklearn.svm import SVC

import shapebeam
from shapebeam import ShapebeamError
from shapebeam.base.storage import Folder
from shapebeam.evaluation.classification import wilks_lambda
from shapebeam.evaluation.retrieval import _scores
from shapebeam.learning.classic import _svm
from shapebeam.learning.data import read_labelled
from shapebeam.learning.optimiser import climb
from shapebeam.learning.scn import Schedule, train_scn
from shapebeam.model.classifier import Classifier, sharpness, softmax
from shapebeam.splitting.splits import parse_split, split_groups


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write(tmp_path_factory.mktemp("unseen"), specimens(range(7), range(20, 23)) | {"bad.png": b"?"})


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--method", "svm"],
        ["--method", "lda", "--features", "zernike"],
        ["--method", "cascade"],
        ["--method", "scn", "--epochs", 3],
        ["--method", "scn", "--from-scratch", "--epochs", 5],
    ],
)
def test_train_then_classify(options, collection, unseen, tmp_path, cli):
    assert cli("train", collection, "--out", tmp_path / "model", *options).code == 0
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    *rows, bad = map(json.loads, cli("classify", tmp_path / "model", unseen, "--json").out.splitlines())
    assert np.mean([row["member"].startswith(row["label"]) for row in rows]) > 0.85
    assert all(1 / 7 < row["probability"] <= 1 for row in rows)
    assert (len(rows), list(bad)) == (21, ["source", "member", "error"])


def test_predictions_in_parquet_and_in_a_collection_and_unknown_shapes(collection, unseen, tmp_path):
    shapebeam.train(collection, model := tmp_path / "model")
    strangers = write(tmp_path / "strangers", {f"{species}.png": png(species) for species in (11, 12, 16, 19)})
    shapebeam.classify(model, [unseen, strangers], out=tmp_path / "labels.parquet", unknown=True)
    rows = pd.read_parquet(tmp_path / "labels.parquet").groupby("source")["label"].count()
    assert (rows[str(strangers)], rows[str(unseen)] >= 18) == (0, True)
    shapebeam.ingest(unseen, tmp_path / "out", model=model)
    rows = features(tmp_path / "out")
    assert rows["predicted_label"].tolist() == rows["label"].tolist()
    assert rows["probability"].min() > 0.5
    with pytest.raises(ShapebeamError, match="not empty"):
        shapebeam.train(collection, strangers)


def test_the_cascade_steps_to_the_next_class_and_cid_learns_a_tolerance(collection, pictures, tmp_path):
    card = shapebeam.train(collection, tmp_path, method="cascade", matcher="cid1+boxes")
    assert set(card.tuning) == {"boxes", "cid1", "cid1+boxes"}
    searcher, query = shapebeam.Searcher(collection, tmp_path), pictures / "tool-3/1.png"
    first, second = (searcher.search(query, method="cascade", step=step)[0].hits for step in (0, 1))
    assert (first[0].member, {hit.label for hit in first}) == ("tool-3/1.png", {"tool-3"})
    assert len({hit.label for hit in second} - {"tool-3"}) == 1
    hits = searcher.search(query, method="cid1", k=56)[0].hits
    assert (hits[0].match, hits[-1].match) == (True, False)


def test_interrupted_training_ends_with_the_same_weights(collection, tmp_path, monkeypatch):
    monkeypatch.setattr("shapebeam.learning.scn._SAVE_EVERY", 2)
    data, steps = read_labelled(collection, []), []

    def stop_once(_, step, total):
        steps.append(step)
        if steps == [1, 2, 3]:
            raise KeyboardInterrupt

    arguments = None, data.features.shapes, data.labels
    with pytest.raises(KeyboardInterrupt):
        train_scn(*arguments, Schedule(0.5, progress=stop_once, checkpoints=Folder(str(tmp_path))))
    _, resumed = train_scn(*arguments, Schedule(0.5, progress=stop_once, checkpoints=Folder(str(tmp_path))))
    assert steps == [1, 2, 3, 3, 4, 5]
    np.testing.assert_allclose(resumed["2.weight"], train_scn(*arguments, Schedule(0.5))[1]["2.weight"], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 5])
def test_a_stored_svm_decides_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % classes
    x = rng.standard_normal((classes, 3))[labels] + 0.4 * rng.standard_normal((400, 3))
    ours = Classifier((), _svm(x[:200], labels[:200], 5, np.ones(3))).scores_of(x[200:]).argmax(1)
    assert (ours == SVC(C=5, gamma=1).fit(x[:200], labels[:200]).predict(x[200:])).mean() > 0.98


def test_calibration_the_optimiser_and_the_measures_by_hand():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((4000, 4))
    labels = (softmax(3 * scores).cumsum(1) < rng.random((4000, 1))).sum(1)
    assert sharpness(scores, labels) == pytest.approx(3, rel=0.15)
    assert climb(lambda p: -np.square(np.log(p / [20, 0.1])).sum(), np.ones(2), 12) == pytest.approx(
        [20, 0.1], rel=0.15
    )
    assert wilks_lambda(np.array([[0.0, 0], [2, 0], [2, 1], [4, 1]]), np.array([0, 0, 1, 1])) == pytest.approx([0.5, 0])
    same = np.array([1, 0, 1, 0, 0, 0, 1], bool)
    assert _scores(same, same[1:])[:3] == pytest.approx([2 / 3, 3, (1 / 2 + 2 / 6) / 2])


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_stratified_and_keep_groups_whole(seed):
    labels, groups = np.arange(200) // 20, np.arange(200)
    groups[[1, 2, 25, 199]] = 0, 0, 24, 0
    sides = split_groups(labels, groups, parse_split("70/30"), np.random.default_rng(seed).random(200))
    assert np.bincount(labels[sides == 1]).tolist() == [6] * 10
    assert len({*sides[groups == 0]}) == len({*sides[groups == 24]}) == 1


def test_copies_and_groups_cannot_flatter_an_evaluation(tmp_path):
    """The labels are arbitrary, so any accuracy far above chance is a leak."""
    files = {f"{s // 7 % 2}/{s}-{view}.png": png(s, view // 2) for s in range(28) for view in range(4)}
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out", pattern=r"(?P<thing>\d+)-\d")
    assert len(set(read_labelled(tmp_path / "out", []).groups)) == 56
    leaky, tight = (
        shapebeam.evaluate(tmp_path / "out", group=group, rank="vector", split="75/25") for group in (None, "thing")
    )
    assert leaky.classification.accuracy > 80
    assert tight.classification.accuracy < 65
    with pytest.raises(ShapebeamError, match="there are thing"):
        shapebeam.evaluate(tmp_path / "out", group="object")


def test_evaluate_prints_and_writes_a_report_in_which_labels_stay_text(tmp_path, cli):
    files = specimens(range(3), range(6)) | {"<script>/a.png": png(0, 7), "<script>/b.png": png(1, 7)}
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out")
    result = cli(
        "evaluate",
        tmp_path / "out",
        "--classifier",
        "lda",
        "--features",
        "boxes",
        "--leave-one-out",
        "--turned",
        "--out",
        tmp_path / "r.html",
    )
    assert all(words in result.out for words in ("Bull's-eye", "Precision, recall, F1", "Wilks' lambda, boxes"))
    figures, page = json.loads((tmp_path / "r.json").read_text()), (tmp_path / "r.html").read_text()
    assert np.sum(figures["classification"]["confusion"], axis=1).tolist() == [2, 6, 6, 6]
    assert figures["retrieval"]["bulls_eye"] > 85
    assert ("<script>" in page, "&lt;script&gt;" in page, "Worst mistakes" in page, "http" in page) == (
        False,
        True,
        True,
        False,
    )
    assert cli("evaluate", tmp_path / "out", "--task", "retrieval", "--method", "boxes+fourier", "--tune").code == 0


def test_too_few_labels_is_said_plainly(tmp_path, cli):
    shapebeam.ingest(write(tmp_path / "in", {"a.png": png(0), "b/c.png": png(1)}), tmp_path / "out")
    for command in (["evaluate"], ["train", "--out", tmp_path / "model"]):
        result = cli(*command, tmp_path / "out")
        assert (result.code, "too few labels" in result.err) == (1, True)


def test_a_trained_model_is_scored_on_a_test_split_or_on_other_shapes(collection, tmp_path):
    tested = sum(shapebeam.prepare(collection, views := tmp_path / "views", rotations=1).shapes["test"])
    shapebeam.train(views, model := tmp_path / "model")
    saved, again = (shapebeam.evaluate(views, model=m, task="classification").classification for m in (model, None))
    assert (saved.protocol, saved.confusion) == (f"the test split, {tested} shapes", again.confusion)
    assert f"trained on {56 - tested} or more" in shapebeam.evaluate(collection, model=model).classification.protocol
    others = write(tmp_path / "in", specimens([0, 1], [20, 21]) | {"newcomer/a.png": png(2, 20)})
    shapebeam.ingest(others, tmp_path / "out")
    result = shapebeam.evaluate(tmp_path / "out", model=model, out=tmp_path / "report.html").classification
    assert (result.accuracy, [(m.label, m.given) for m in result.mistakes]) == (80, [("newcomer", "vessel-2")])


def test_a_model_that_learned_arbitrary_labels_is_not_sure_of_new_shapes_and_flatters_no_evaluation(tmp_path):
    files = {f"{s // 7 % 2}/{s}.png": png(s) for s in range(84)}
    shapebeam.ingest(write(tmp_path / "in", files), out := tmp_path / "out")
    before = shapebeam.evaluate(out, rank="vector")
    shapebeam.train(out, model := tmp_path / "model", method="scn", epochs=4)
    new = write(tmp_path / "new", {f"{s}.png": png(s) for s in range(100, 130)})
    assert np.mean(shapebeam.classify(model, new)["probability"]) < 0.7

    shapebeam.reindex(out, model=model)
    shapebeam.train(out, on_top := tmp_path / "on-top")
    for each in (model, on_top):
        shapebeam.reindex(out, model=each)
        after = shapebeam.evaluate(out, rank="vector")
        assert "general model was measured" in after.note
        assert after.retrieval.mean_average_precision == pytest.approx(before.retrieval.mean_average_precision, abs=0.3)


def test_any_field_can_give_the_classes(tmp_path):
    files = {
        f"{member % 2}/{species}-{member}.png": png(species, member) for species in range(3) for member in range(4)
    }
    shapebeam.ingest(write(tmp_path / "in", files), tmp_path / "out", pattern=r"(?P<species>\d)-")
    result = shapebeam.evaluate(tmp_path / "out", by="species", rank="vector")
    assert result.classes == ("0", "1", "2")
    assert result.classification.accuracy == 100
