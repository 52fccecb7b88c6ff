"""`analyse` against ktch and R, how often its tests and `cluster` err, and its speed and memory.

ktch must be importable. RSCRIPT names an Rscript that has vegan.
"""

import os
import subprocess
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import shapebeam
from benchmarks.common import SHAPEBEAM, Bench, main, peak_memory, show
from benchmarks.populations import points, tps
from shapebeam.base.arrays import Array
from shapebeam.base.progress import silent
from shapebeam.morphometrics.allometry import allometry
from shapebeam.morphometrics.asymmetry import asymmetry
from shapebeam.morphometrics.differences import anova, pairwise
from shapebeam.morphometrics.disparity import disparity
from shapebeam.morphometrics.permutations import Shuffles
from shapebeam.morphometrics.points import flat
from shapebeam.morphometrics.procrustes import Components
from shapebeam.morphometrics.selection import Selection
from shapebeam.morphometrics.superimposition import superimposed
from shapebeam.typology.grouping import find_groups

_IN_R = """
suppressMessages(library(vegan)); set.seed(0)
scores <- read.csv("scores.csv", fileEncoding = "UTF-8-BOM"); tests <- read.csv("tests.csv", fileEncoding = "UTF-8-BOM")
apart <- dist(read.csv("outlines.csv", row.names = 1, fileEncoding = "UTF-8-BOM"))
one <- adonis2(apart ~ group, scores); three <- adonis2(apart ~ log(size) * group, scores, by = "terms")
spread <- permutest(betadisper(apart, scores$group, type = "median", bias.adjust = TRUE))$tab
print(cbind(tests[1:5, c("of", "term", "f", "p")], vegan_f = c(one$F[1], spread$F[1], three$F[1:3]),
            vegan_p = c(one$Pr[1], spread$Pr[1], three$Pr[1:3])), digits = 6)
"""


def _arrowheads(bench: Bench) -> Path:
    if not (path := bench.work / "arrowheads").exists():
        shapebeam.ingest(bench.data("arrowhead_outlines"), path, y_up=True, views=1)
    return path


def _made_up(bench: Bench, count: int) -> Path:
    """Five groups of slightly different widths."""
    if not (path := bench.work / f"spearheads-{count}").exists():
        generator, source = np.random.default_rng(0), bench.fresh("spearheads")
        for start in range(0, count, 400):
            group = start // 400 % 5
            outlines = {str(start + i): points(generator, 0.01 * group) * generator.uniform(1, 2) for i in range(400)}
            (source / str(group)).mkdir(parents=True, exist_ok=True)
            (source / f"{group}/{start}.tps").write_text(tps(outlines))
        shapebeam.ingest(source, path, scale="0.1mm", views=1)
    return path


def _from_the_top(collection: Path) -> Array:
    """(shapes, 128) even points from each outline's highest, made without the package's own code."""
    selection, rows = Selection.of(collection, None, "auto", "auto"), []
    for ring, *_ in selection.shapes(len(selection)):
        vertices = np.roll(ring[:, 0] - 1j * ring[:, 1].astype(float), -ring[:, 1].argmin())
        closed = np.r_[vertices, vertices[0]]
        passed = np.r_[0, np.abs(np.diff(closed)).cumsum()]
        rows.append(np.interp(np.linspace(0, passed[-1], 128, endpoint=False), passed, closed))
    return np.array(rows)


def _by_ktch(outlines: Array) -> tuple[Any, Array, Array]:
    """Its Procrustes analysis, the aligned outlines and their scores."""
    analysis = import_module("ktch.landmark").GeneralizedProcrustesAnalysis()
    aligned = analysis.fit_transform(flat(outlines))
    # It shrinks each outline to its best fit, where we keep a size of 1, as geomorph does.
    aligned /= np.linalg.norm(aligned, axis=1, keepdims=True)
    return analysis, aligned, PCA().fit_transform(aligned)


def agreement(bench: Bench) -> None:
    found = shapebeam.analyse(_arrowheads(bench), bench.fresh("report"), size="centroid")
    ours = found.outlines.view(complex)[..., 0]
    groups = np.unique(found.scores["group"].to_pylist(), return_inverse=True)[1]
    scattered = ours * (np.random.default_rng(0).normal(size=(len(ours), 2)).view(complex)) + 5
    for name, given in {
        "our points, scattered": scattered,
        "its own points": _from_the_top(_arrowheads(bench)),
    }.items():
        theirs, aligned, scores = _by_ktch(given)
        likeness = abs(np.vdot(theirs.mu_.view(complex)[:, 0], ours.mean(0))) / np.linalg.norm(ours.mean(0))
        show(f"ktch on {name}: distance between the means", float(np.arccos(min(likeness, 1))))
        correlations = [abs(np.corrcoef(scores[:, i], found.scores[f"pc{i + 1}"])[0, 1]) for i in range(3)]
        show("  correlations of PC1 to PC3", *(f"{value:.5f}" for value in correlations))
        show(
            "  R2 of the groups, its and ours", anova(aligned, groups, Shuffles(19, 0)).r2, found.tests["r2"][0].as_py()
        )
    if rscript := os.environ.get("RSCRIPT"):
        subprocess.run([rscript, "-"], input=_IN_R, text=True, cwd=bench.work / "report", check=True)


def levels(bench: Bench) -> None:
    """Random sets of 60 arrowheads, in random groups of 10, 20 and 30, with random sizes and sides."""
    outlines = shapebeam.analyse(_arrowheads(bench)).outlines.view(complex)[..., 0]
    generator, groups, trials = np.random.default_rng(0), np.repeat([0, 1, 2], [10, 20, 30]), []
    for seed in range(2000):
        some, shuffles = outlines[generator.permutation(len(outlines))[:60]], Shuffles(199, seed)
        scores = Components.fit(some).scores(some)
        sized = allometry(scores, generator.normal(size=60), groups, shuffles)
        trials.append(
            {
                "shape": anova(scores, groups, shuffles).p,
                "any pair": pairwise(scores, groups, shuffles).p_adjusted.min(),
                "a pair beside a distant group": pairwise(scores + (groups == 2)[:, None], groups, shuffles).p_adjusted[
                    0
                ],
                "disparity": disparity(scores, groups, shuffles).effect.p,
                "size": sized.size.p,
                "group after size": sized.groups.p,
                "size by group": sized.slopes.p,
                "side": asymmetry(some, shuffles).directional.p,
            }
        )
    for name in trials[0]:
        show(f"{name}: % of {len(trials)} rejected at 5%", 100 * np.mean([trial[name] <= 0.05 for trial in trials]))


def clusters(bench: Bench) -> None:
    generator, widths = np.random.default_rng(0), 1 / np.arange(1, 11)
    for count in (30, 100, 1000):
        second = np.outer(np.arange(count) % 2, np.eye(10)[0])
        for kind, apart in (("normal", 0), ("random", 0), ("exponential", 0), ("normal", 5)):
            clouds = (getattr(generator, kind)(size=(count, 10)) * widths + apart * second for _ in range(100))
            with threadpool_limits(1):
                found = sum(find_groups(cloud, None).count > 1 for cloud in clouds)
            show(f"{count} {kind} points, halves {apart} SD apart: groups found, of 100", found)


def _cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times[1:])


def speed(bench: Bench) -> None:
    """On one thread. Ours starts from the collection, and ktch from points that are ready."""
    collection = _made_up(bench, 2000)
    outlines = _from_the_top(collection)
    fourier = import_module("ktch.harmonic").EllipticFourierAnalysis(n_harmonics=20)

    def to_scores() -> Array:
        aligned, _ = superimposed(Selection.of(collection, None, "auto", "auto"), 128, silent)
        return Components.fit(aligned.outlines).scores(aligned.outlines)

    works: dict[str, Callable[[], object]] = {
        "ktch: Procrustes and components": lambda: _by_ktch(outlines),
        "ktch: 20 harmonics and components": lambda: PCA().fit_transform(
            fourier.fit_transform(flat(outlines).reshape(-1, 128, 2))
        ),
        "ours: Procrustes and components": to_scores,
        "ours: with all tests": lambda: shapebeam.analyse(collection),
        "ours: with all tests, figures and files": lambda: shapebeam.analyse(collection, bench.fresh("report")),
    }
    with threadpool_limits(1):
        for name, work in works.items():
            show(f"{name}: CPU seconds", _cpu_seconds(work))


def memory(bench: Bench) -> None:
    collection = _made_up(bench, 100_000)
    for command in ("analyse", "cluster"):
        figures = peak_memory([*SHAPEBEAM, command, collection, "--out", bench.fresh("report")])
        show(f"{command} on 100,000 shapes: GB, seconds", *figures)


if __name__ == "__main__":
    main(agreement, levels, clusters, speed, memory)
