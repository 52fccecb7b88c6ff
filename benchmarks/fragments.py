"""Searching with broken pieces."""

import json
import subprocess
import sys
import time

import faiss
import numpy as np

import shapebeam
from benchmarks.breaking import broken
from benchmarks.common import Bench, main, show
from benchmarks.million import written
from shapebeam.fragments.finder import FragmentFinder
from shapebeam.fragments.piece import Piece
from shapebeam.geometry.raster import portrait


def research_sets(bench: Bench) -> None:
    """By a scorer that breaks the shapes in its own way."""
    for name in ("mpeg7", "arrowhead_outlines", "flavia_outlines"):
        command = [
            sys.executable,
            bench.shared / "tools/score_fragments.py",
            bench.collection(name),
            "--",
            "--fragment",
        ]
        scores = json.loads(subprocess.check_output(list(map(str, command))))
        show(f"{name}: first, first ten, same label", *scores.values())


def large(bench: Bench) -> None:
    """Among 100,000 generated shapes on one core, beside comparing every arc and trying ten times as many places."""
    if not (store := written(bench, 100_000, "hundred-thousand")).latest():
        shapebeam.commit(store.location)
    faiss.omp_set_num_threads(1)
    searcher, rng = shapebeam.Searcher(store.location), np.random.default_rng(2)
    collection = searcher.collection
    wholes = rng.choice(len(collection), 100, replace=False)
    pieces, ranks, times = [broken(shape, rng) for shape in collection.shapes(wholes)], [], []
    for whole, piece in zip(collection.ids[wholes], pieces, strict=True):
        mask, started = portrait(piece, 400, 10) > 127, time.perf_counter()
        ids = [hit.id for hit in searcher.search(mask, fragment=True)[0].hits]
        times.append(time.perf_counter() - started)
        ranks.append([*ids, whole].index(whole))
    show("Seconds for the first query; median ms from mask to hits", times[0], 1000 * float(np.median(times)))
    show("By the index: first, first ten, %", ranks.count(0), sum(rank < 10 for rank in ranks))

    finder, ranks = FragmentFinder(collection, few=len(collection)), []
    for whole, piece in zip(wholes, pieces, strict=True):
        found = finder.find(Piece.of(piece, False), 10, places=24_000)
        ranks.append([*(one.position for one in found), whole].index(whole))
    show("Exhaustively: first, first ten, %", ranks.count(0), sum(rank < 10 for rank in ranks))


if __name__ == "__main__":
    main(research_sets, large)
