"""The column rules on published tables."""

import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from julei import TableEncoder, read_table

# Each table's ids, dates, constants and free text; and its number of measurements.
TABLES = {
    "penguins_raw.csv": (["Sample Number", "Region", "Stage", "Individual ID", "Date Egg", "Comments"], 6),
    "wholesale_customers.csv": ([], 7),
    "mushrooms.csv": (["veil_type"], 0),
    "bank.csv": ([], 7),
    "airports.csv": (["iata", "name", "city", "state"], 2),
    "Raisin_Dataset.xlsx": ([], 7),
    "old_faithful.csv": ([], 2),
    "letter.csv": ([], 16),
    "watermelon_3.0_gbk.csv": (["编号"], 2),
}


@pytest.mark.parametrize("name", TABLES)
def test_only_what_describes_no_row_is_left_out(shared_data, name):
    plan = TableEncoder().fit(read_table(shared_data / "tables" / name)).plan_
    excluded = [column for column, use in plan.items() if use.role == "excluded"]
    assert (excluded, sum(use.role == "number" for use in plan.values())) == TABLES[name]


def test_every_table_is_tried(shared_data):
    assert {path.name for path in (shared_data / "tables").iterdir()} == set(TABLES)


@pytest.mark.parametrize(
    ("name", "truth", "least"),
    [
        ("penguins_raw", "Species", 0.90),
        ("mushrooms", "type", 0.58),
        ("wholesale_customers", "Channel", 0.45),
    ],
)
def test_k_means_finds_the_known_classes(shared_data, name, truth, least):
    table = read_table(shared_data / "tables" / f"{name}.csv")
    model = KMeans(len(set(table[truth])), n_init=10, random_state=0)
    labels = model.fit_predict(TableEncoder(ignore=[truth]).fit_transform(table))
    assert adjusted_rand_score(table[truth].astype(str), labels) >= least
