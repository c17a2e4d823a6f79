"""The external indices, straight from their definitions."""

import math
from collections import Counter
from itertools import combinations, permutations

MEANS = {
    "arithmetic": lambda x, y: (x + y) / 2,
    "geometric": lambda x, y: math.sqrt(x * y),
    "min": min,
    "max": max,
}


def pair_counts(true, pred):
    kinds = Counter((true[i] == true[j], pred[i] == pred[j]) for i, j in combinations(range(len(true)), 2))
    return kinds[True, True], kinds[False, True], kinds[True, False], kinds[False, False]


def identical(true, pred):
    return pair_counts(true, pred)[1:3] == (0, 0)


def pair_jaccard_score(true, pred):
    a, b, c, _ = pair_counts(true, pred)
    return a / (a + b + c)


def fowlkes_mallows_score(true, pred):
    a, b, c, _ = pair_counts(true, pred)
    return math.sqrt(a / (a + b) * a / (a + c)) if a else 0.0


def rand_score(true, pred):
    a, _, _, d = pair_counts(true, pred)
    return 2 * (a + d) / (len(true) * (len(true) - 1))


def adjusted_rand_score(true, pred):
    a, b, c, d = pair_counts(true, pred)
    expected = (a + b) * (a + c) / (a + b + c + d)
    return (a - expected) / (a + (b + c) / 2 - expected)


def entropy(labels):
    return -sum(size / len(labels) * math.log(size / len(labels)) for size in Counter(labels).values())


def mutual_information(true, pred):
    return entropy(true) + entropy(pred) - entropy(list(zip(true, pred, strict=True)))


def expected_mutual_information(true, pred):
    n = len(true)
    return sum(
        math.comb(a, cell)
        * math.comb(n - a, b - cell)
        / math.comb(n, b)
        * cell
        / n
        * math.log(n * cell / (a * b))
        for a in Counter(true).values()
        for b in Counter(pred).values()
        for cell in range(1, min(a, b) + 1)
    )


def homogeneity_score(true, pred):
    return mutual_information(true, pred) / entropy(true) if entropy(true) else 1.0


def completeness_score(true, pred):
    return homogeneity_score(pred, true)


def v_measure_score(true, pred, beta=1.0):
    h, c = homogeneity_score(true, pred), completeness_score(true, pred)
    return (1 + beta) * h * c / (beta * h + c) if h and c else 0.0


def normalized_mutual_info_score(true, pred, average_method="arithmetic"):
    mean = MEANS[average_method](entropy(true), entropy(pred))
    return mutual_information(true, pred) / mean if mean else 0.0


def adjusted_mutual_info_score(true, pred, average_method="arithmetic"):
    expected = expected_mutual_information(true, pred)
    room = MEANS[average_method](entropy(true), entropy(pred)) - expected
    return (mutual_information(true, pred) - expected) / room if room > 1e-12 else 0.0


def matched_accuracy_score(true, pred):
    if len(set(true)) > len(set(pred)):
        true, pred = pred, true
    cells, classes = Counter(zip(true, pred, strict=True)), set(true)
    matchings = (zip(classes, chosen, strict=True) for chosen in permutations(set(pred), len(classes)))
    return max(sum(cells[cell] for cell in matching) for matching in matchings) / len(true)
