import numpy as np
import pytest

from julei.tables.columns._medians import GroupMedians


@pytest.mark.parametrize(("n_rows", "n_groups"), [(1, 1), (5, 9), (200, 3), (900, 300)])
def test_medians_are_those_of_each_groups_values(n_rows, n_groups):
    random = np.random.default_rng(n_rows)
    groups, values = random.integers(n_groups, size=n_rows), random.normal(size=n_rows).round(1)
    values[random.random(n_rows) < 0.3] = np.nan
    parts = [*(values[groups == group] for group in range(n_groups)), values]
    expected = [np.nan if np.isnan(part).all() else np.nanmedian(part) for part in parts]
    np.testing.assert_array_equal(GroupMedians(groups, n_groups).of(values), expected)


def test_the_largest_numbers_do_not_overflow():
    assert GroupMedians(np.zeros(2, int), 1).of(np.full(2, 1.7e308)).tolist() == [1.7e308] * 2
