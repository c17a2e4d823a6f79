"""How a survey is worded: ordered answers by their order, and weights as weights."""

import numpy as np
import pandas as pd

import julei

LEVELS = ["never", "rarely", "at times", "often", "always"]


def test_names_and_rules_are_those_of_the_ranks():
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat([0, 1], [70, 50]))
    ranks = pd.DataFrame({name: 2 * group + random.integers(0, 3, 120) for name in ("q1", "q2", "q3")})
    options = {"method": "kmeans", "k": 2}
    numbers = julei.analyze(ranks, **options)
    words = julei.analyze(ranks.map(LEVELS.__getitem__), ordinal={"q1:q3": LEVELS}, **options)
    assert words.cluster_names == numbers.cluster_names
    assert words.cluster_names[0].startswith("low q")
    for rule, expected in zip(words.rules, numbers.rules, strict=True):
        assert rule == " ".join(
            LEVELS[int(word[0])] + word[1:] if word[0].isdigit() else word for word in expected.split()
        )
    profile = words.to_dict()["profile"]["q1"]
    assert profile["levels"] == LEVELS
    assert profile["counts"] == pd.crosstab(words.labels, ranks.q1).to_numpy().tolist()


def test_a_surveys_weight_is_no_mixing_weight_in_chinese():
    table = {"x": [1, 2, 3, 50, 51], "w": [1.5, 2, 1, 3, 1]}
    summary = repr(julei.analyze(table, weight="w", method="kmeans", k=2, lang="zh"))
    assert "行数  权重" in summary
