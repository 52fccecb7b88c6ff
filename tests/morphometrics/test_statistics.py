import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from shapebeam.morphometrics.allometry import allometry
from shapebeam.morphometrics.differences import anova, pairwise
from shapebeam.morphometrics.discrimination import discriminate
from shapebeam.morphometrics.disparity import disparity
from shapebeam.morphometrics.permutations import Shuffles
from shapebeam.morphometrics.procrustes import Components

GROUPS = np.repeat([0, 1, 2], [8, 12, 20])


def cloud(seed, columns=6):
    return np.random.default_rng(seed).normal(size=(len(GROUPS), columns)) / np.arange(1, columns + 1)


def test_components_are_scikit_learns():
    outlines = cloud(0, 12).view(complex)
    ours, theirs = Components.fit(outlines), PCA().fit(cloud(0, 12))
    np.testing.assert_allclose(ours.variances, theirs.explained_variance_)
    np.testing.assert_allclose(np.abs(ours.scores(outlines)), np.abs(theirs.transform(cloud(0, 12))), atol=1e-9)


def test_on_one_variable_the_tests_are_scipys():
    values = cloud(0, 1) + 0.3 * GROUPS[:, None]
    samples, shuffles = [values[group == GROUPS, 0] for group in range(3)], Shuffles(4999, 0)
    effect, pairs = anova(values, GROUPS, shuffles), pairwise(values, GROUPS, shuffles)
    assert effect.f == pytest.approx(stats.f_oneway(*samples).statistic)
    assert effect.p == pytest.approx(stats.f_oneway(*samples).pvalue, abs=0.015)
    for first, second, f, p in zip(pairs.first, pairs.second, pairs.f, pairs.p, strict=True):
        assert f == pytest.approx(stats.ttest_ind(samples[first], samples[second]).statistic ** 2)
        assert p == pytest.approx(stats.ttest_ind(samples[first], samples[second]).pvalue, abs=0.03)
    assert (pairs.p_adjusted >= pairs.p).all()
    assert disparity(values, GROUPS, shuffles).variances == pytest.approx([one.var(ddof=1) for one in samples])


def test_without_a_difference_the_test_rejects_one_time_in_twenty():
    rejected = sum(anova(cloud(seed), GROUPS, Shuffles(99, seed)).p <= 0.05 for seed in range(600))
    assert 17 <= rejected <= 44  # 99% of the binomial distribution.


def test_a_distant_group_makes_no_other_pair_differ_and_hides_none_that_does():
    far, near = 30.0 * (GROUPS == 2)[:, None], 0.8 * (GROUPS == 1)[:, None] * np.eye(6)[3]
    alike = [pairwise(cloud(seed) + far, GROUPS, Shuffles(99, seed)).p_adjusted[0] for seed in range(200)]
    assert np.mean(np.array(alike) <= 0.05) < 0.09
    assert pairwise(cloud(0) + far + 2 * near, GROUPS, Shuffles(99, 0)).p_adjusted[0] <= 0.05


def test_allometry_has_the_sums_of_squares_of_nested_least_squares():
    log_sizes = np.random.default_rng(9).normal(GROUPS, 0.5)
    values, members = cloud(0) + log_sizes[:, None], np.eye(3)[GROUPS]
    ones = np.ones((len(GROUPS), 1))
    models = [ones, np.c_[ones, log_sizes], np.c_[members, log_sizes], np.c_[members, members * log_sizes[:, None]]]
    left = [np.linalg.lstsq(model, values)[1].sum() for model in models]
    found = allometry(values, log_sizes, GROUPS, Shuffles(199, 0))
    assert [effect.squares for effect in (found.size, found.groups, found.slopes)] == pytest.approx(-np.diff(left))
    assert found.size.f == pytest.approx((left[0] - left[1]) / (left[3] / 34))
    assert anova(values, GROUPS, Shuffles(199, 0)).p == 0.005
    assert found.groups.p > 0.05  # The groups differ only by their sizes.


def test_discrimination_does_not_learn_noise():
    found = [discriminate(cloud(seed, 39), GROUPS, 0).balanced_accuracy for seed in range(8)]
    assert np.mean(found) < 0.42
    assert discriminate(cloud(0) + 3 * GROUPS[:, None], GROUPS, 0).accuracy == 1
    copies = np.eye(3)[GROUPS]
    copies[0] += 1  # The fold that leaves this one out has nothing to learn from.
    assert discriminate(copies, GROUPS, 0) is None


def test_disparity_tells_a_wide_group_from_a_distant_one():
    is_last = (GROUPS == 2)[:, None]
    assert disparity(cloud(0) * (1 + 2 * is_last), GROUPS, Shuffles(199, 0)).effect.p == 0.005
    assert disparity(cloud(0) + 9 * is_last, GROUPS, Shuffles(199, 0)).effect.p > 0.05
