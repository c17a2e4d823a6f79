"""The whole analysis, on tables as they were published."""

import pytest

from julei import analyze


@pytest.mark.parametrize(
    ("name", "k", "truth", "floor"),
    [
        ("penguins_raw", "auto", "Species", 0.9),  # six clusters score a little more, and are unstable
        ("penguins_raw", 3, "Species", 0.9),
        ("mushrooms", 2, "type", 0.58),
        ("wholesale_customers", 2, "Channel", 0.45),
    ],
)
def test_real_tables_recover_their_classes(shared_data, name, k, truth, floor):
    analysis = analyze(shared_data / "tables" / f"{name}.csv", k=k, truth=truth)
    assert analysis.to_dict()["external"]["adjusted_rand"] >= floor


@pytest.mark.parametrize(
    ("name", "n_rows"),
    [
        ("Raisin_Dataset.xlsx", 900),
        ("airports.csv", 3376),
        ("bank.csv", 4521),
        ("letter.csv", 20000),
        ("mushrooms.csv", 8124),
        ("old_faithful.csv", 272),
        ("penguins_raw.csv", 344),
        ("watermelon_3.0_gbk.csv", 17),
        ("wholesale_customers.csv", 440),
    ],
)
def test_real_tables_need_no_option(shared_data, name, n_rows):
    analysis = analyze(shared_data / "tables" / name)
    assert len(analysis.labels) == n_rows
    assert analysis.labels.max() >= 1
    assert "<svg" in analysis.to_html()
