"""A study's results as Arrow tables. docs/morphometrics.md describes the columns."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa

from shapebeam.morphometrics.selection import IDENTITY, SIZES
from shapebeam.morphometrics.sizes import with_nulls
from shapebeam.morphometrics.study import Study

_FEWEST_SCORES, _MOST_SCORES = 10, 50


def specimen_table(study: Study, wanted_scores: int) -> pa.Table:
    specimens = study.specimens
    names = pa.array(specimens.names)
    predicted = study.discrimination and names.take(study.discrimination.predicted)
    columns = {
        "specimen": specimens.labels(study.settings.group),
        "group": names.take(specimens.groups),
        "predicted": predicted or pa.nulls(len(specimens.groups), pa.string()),
        "views": np.bincount(specimens.owners),
        "size": with_nulls(study.sizes.values),
        "distance": np.linalg.norm(study.outlines - study.means[specimens.groups], axis=1),
        "asymmetry": study.asymmetry.distances,
        "angle": study.angles.round(1),
        "mirrored": study.mirrored,
    }
    count = max(np.clip(study.components.holding(0.99), _FEWEST_SCORES, _MOST_SCORES), wanted_scores)
    columns |= {f"pc{number}": scores for number, scores in enumerate(study.scores[:, :count].T, 1)}
    stored = specimens.selection.only(specimens.firsts).table([*IDENTITY, *SIZES, "fields"])
    return pa.table(columns | dict(zip(stored.column_names, stored.columns, strict=True)))


def effect_table(study: Study) -> pa.Table:
    effects = [("shape", "group", study.effect), ("disparity", "group", study.disparity.effect)]
    if allometry := study.allometry:
        effects += [
            ("shape", "size", allometry.size),
            ("shape", "group after size", allometry.groups),
            ("shape", "size by group", allometry.slopes),
        ]
    effects.append(("asymmetry", "group", study.asymmetry_effect))
    if study.alignment.mirror != "best":  # That would itself make the specimens lean one way.
        effects.append(("asymmetry", "side", study.asymmetry.directional))
    return pa.Table.from_pylist([{"of": of, "term": term} | asdict(effect) for of, term, effect in effects])


def pair_table(study: Study) -> pa.Table:
    names, pairs = pa.array(study.specimens.names), study.pairs
    return pa.table(
        {
            "first": names.take(pairs.first),
            "second": names.take(pairs.second),
            "distance": pairs.distances,
            "r2": pairs.r2,
            "f": pairs.f,
            "p": pairs.p,
            "p_adjusted": pairs.p_adjusted,
            "disparity_p_adjusted": study.disparity_pairs.p_adjusted,
        }
    )


def group_table(study: Study) -> pa.Table:
    groups, names = study.specimens.groups, study.specimens.names
    sizes = np.bincount(groups)
    return pa.table(
        {
            "group": names,
            "specimens": sizes,
            "distance": np.linalg.norm(study.means - study.components.mean, axis=1),
            "disparity": study.disparity.variances,
            "disparity_low": with_nulls(study.disparity.intervals[:, 0]),
            "disparity_high": with_nulls(study.disparity.intervals[:, 1]),
            "asymmetry": np.bincount(groups, study.asymmetry.distances) / sizes,
            "recognised": study.discrimination.recalls if study.discrimination else pa.nulls(len(names), pa.float64()),
        }
    )


def component_table(study: Study) -> pa.Table:
    components = study.components
    return pa.table(
        {
            "component": np.arange(1, len(components.axes) + 1),
            "variance": components.variances,
            "share": components.shares,
            "cumulative": components.shares.cumsum(),
        }
    )
