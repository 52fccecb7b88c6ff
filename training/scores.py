"""Scores on the held-out kinds of the corpus, by which approaches are chosen."""

import re
from collections import Counter

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from training.corpus import SPECIMENS, Corpus


class HeldOut:
    """Four retrieval tasks, each scored by mean average precision.

    `artists`: icons of one name by different artists. `deformed`: strongly deformed specimens of one
    kind. `leaves`: barely deformed members of leaf species. `blades`: species that differ only finely.
    """

    def __init__(self, corpus: Corpus) -> None:
        names, kinds = np.array(corpus.names), np.flatnonzero(corpus.held_out)
        counts = Counter(corpus.names)
        drawn = [kind for kind in kinds if counts[names[kind]] >= 3]
        leaves = [kind for kind in kinds if re.fullmatch(r"leaf-\d+", names[kind])]
        tasks = {
            "artists": [(kind, 0) for kind in drawn],
            "deformed": [(kind, specimen) for kind in kinds[::8] for specimen in (5, 8, 9, 10, 11)],
            "leaves": [(kind, specimen) for kind in leaves for specimen in range(3)],
            "blades": [(kind, specimen) for kind in kinds[corpus.is_blade[kinds]][:150] for specimen in range(8)],
        }
        self.kinds, specimens = np.concatenate(list(tasks.values())).T
        self.tasks = np.repeat(list(tasks), [len(rows) for rows in tasks.values()])
        self.labels = np.unique(names[self.kinds], return_inverse=True)[1]
        self.shapes = Shapes.of([corpus.shapes[i] for i in self.kinds * SPECIMENS + specimens])

    def score(self, vectors: Array) -> dict[str, float]:
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        scores = {}
        for task in dict.fromkeys(self.tasks.tolist()):
            chosen, labels = vectors[self.tasks == task], self.labels[self.tasks == task]
            same = labels[np.argsort(-chosen @ chosen.T)[:, 1:]] == labels[:, None]
            precision = same.cumsum(1) / np.arange(1, len(labels))
            scores[task] = round(100 * float(np.mean((precision * same).sum(1) / same.sum(1))), 1)
        return scores
