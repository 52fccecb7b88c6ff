"""A study in words: what it found, what to beware of, and how it was done."""

from importlib.metadata import version

import numpy as np

from shapebeam.morphometrics.permutations import Effect
from shapebeam.morphometrics.specimens import FEWEST
from shapebeam.morphometrics.study import Study

LEVEL = 0.05
_LOPSIDED = 0.05
"""A mean that lies farther than this from its symmetric form has no axis of symmetry to speak of."""


def p_value(p: float) -> str:
    return np.format_float_positional(p, precision=2 if p < 0.01 else 3, fractional=p >= 0.01, trim="-")


def _figures(effect: Effect) -> str:
    ratio = f"F({effect.df}, {effect.residual_df}) = {effect.f:.2f}"
    return f"(R² = {effect.r2:.3f}, {ratio}, Z = {effect.z:.1f}, p = {p_value(effect.p)})"


def _verdict(effect: Effect, found: str, not_found: str) -> str:
    return f"{found if effect.p <= LEVEL else not_found} {_figures(effect)}."


def findings(study: Study) -> list[str]:
    count, by = len(study.specimens.names), study.settings.by
    groups = f"{count} groups by {by}"
    lines = [
        _verdict(study.effect, f"The {groups} differ in shape", f"No difference in shape shows among the {groups}")
    ]
    if count > 2:
        differing = np.count_nonzero(study.pairs.p_adjusted <= LEVEL)
        lines.append(f"Pairs that differ, after correcting for their number: {differing:,} of {len(study.pairs.p):,}.")
    if told := study.discrimination:
        lines.append(
            f"Shape tells the group of {told.balanced_accuracy:.0%} of unseen specimens, on average over the groups; "
            f"guessing would tell {1 / count:.0%}."
        )
    lines.append(
        _verdict(study.disparity.effect, "Some groups vary more than others", "No difference in disparity shows")
    )
    if allometry := study.allometry:
        lines += [
            _verdict(allometry.size, "Shape changes with size", "No change of shape with size shows"),
            _verdict(allometry.groups, "At equal size, the groups differ", "At equal size, no difference shows"),
            _verdict(allometry.slopes, "The groups change with size in different ways", "No difference in slope shows"),
        ]
    lines += _on_asymmetry(study)
    if study.repeatability is not None:
        lines.append(f"The views of each {study.settings.group} have a repeatability of {study.repeatability:.2f}.")
    return lines


def is_bilateral(study: Study) -> bool:
    return study.asymmetry.mean_distance <= _LOPSIDED


def _on_asymmetry(study: Study) -> list[str]:
    sides = study.asymmetry
    if not is_bilateral(study):
        return [f"The mean outline is not symmetric: it lies {sides.mean_distance:.3f} from its symmetric form."]
    line = f"Asymmetry makes up {sides.share:.0%} of the variance."
    if study.alignment.mirror != "best":
        leaning = "The specimens lean one way" if sides.directional.p <= LEVEL else "No leaning to one side shows"
        line += f" {leaning} (directional asymmetry {sides.mean_distance:.4f}, p = {p_value(sides.directional.p)})."
    differing = ["The groups differ in how asymmetric they are", "No difference in asymmetry shows"]
    return [line, _verdict(study.asymmetry_effect, *differing)]


def notes(study: Study) -> list[str]:
    lines = study.specimens.notes + study.sizes.notes
    if len(study.scores) == 2 * FEWEST:
        lines.append("Two groups of three can be shuffled in so few ways that no difference could show.")
    if study.disparity.effect.p <= LEVEL and study.effect.p <= LEVEL and _may_be_disparity(study):
        lines.append("The smaller groups vary more, which makes the test of shape too ready to find a difference.")
    if copies := len(study.scores) - len(np.unique(study.scores[:, :6].round(7), axis=0)):
        lines.append(f"Specimens with the very outline of another count as independent: {copies:,}. See --group.")
    if study.settings.symmetric and not is_bilateral(study):
        lines.append("--symmetric removes much of these shapes, as they are not bilateral.")
    if study.alignment.mirror == "best":
        lines.append("Mirroring for the best fit makes nearly symmetric shapes look lopsided, all to the same side.")
    return lines


def _may_be_disparity(study: Study) -> bool:
    """Whether groups with equal means and these variances would have an F that is well above 1."""
    sizes, variances = np.bincount(study.specimens.groups), study.disparity.variances
    between = np.average(variances, weights=1 - sizes / sizes.sum())
    return bool(between > 1.2 * np.average(variances, weights=sizes - 1))


def methods(study: Study) -> str:
    """A paragraph for a paper."""
    settings, specimens = study.settings, study.specimens
    lines = [
        f"The outer outlines of {len(specimens.owners):,} shapes were analysed with shapebeam {version('shapebeam')}.",
        f"Each was sampled at {settings.points} equally spaced points, from the starting point that fitted a mean "
        "outline best, and the points were not slid.",
        "The outlines were centred and scaled to unit centroid size"
        + ("." if study.alignment.turn == "none" else ", and superimposed by generalised Procrustes analysis."),
        str(study.alignment),
    ]
    if specimens.has_views:
        lines.append(f"Those that share a {settings.group} were averaged, giving {len(specimens.groups):,} specimens.")
    if settings.symmetric:
        lines.append("Only the symmetric component of shape was compared.")
    lines += [
        f"Differences among the {len(specimens.names)} groups by {settings.by} were tested by Procrustes ANOVA "
        f"(Goodall's F) with {settings.shuffles.count:,} permutations (seed {settings.shuffles.seed}), which were "
        "run on the principal components that held 99.9% of the variance.",
        "Z is log F in standard deviations of its permuted values.",
    ]
    if len(specimens.names) > 2:
        lines.append(
            "Pairs were tested by permuting the residuals from the group means, and their p-values were adjusted "
            "by the step-down maximum-statistic method of Westfall and Young."
        )
    if told := study.discrimination:
        lines.append(
            f"Groups were predicted by linear discriminant analysis of the first {told.components} principal "
            f"components, with equal priors and stratified {told.folds}-fold cross-validation."
        )
    lines.append(
        "Disparity is the Procrustes variance (divisor n - 1) with a percentile bootstrap interval, and was compared "
        "by permutation ANOVA of the bias-adjusted distances from the groups' spatial medians."
    )
    if study.allometry:
        lines.append(
            f"Allometry was tested in the model shape ~ log(size) * {settings.by}, with sequential sums of squares "
            f"and permutation of the reduced models' residuals. Size was {study.sizes.name}."
        )
    lines.append("Asymmetry is the Procrustes distance between an outline and its average with its mirror image.")
    if study.alignment.mirror != "best":
        lines.append("Directional asymmetry was tested by swapping the sides of specimens at random.")
    return " ".join(lines)
