"""Learning vector quantization. These classifiers have a command of their own, and so no name here."""

from julei._catalog._method import Method

_BRIEF = {"max_iter": 2, "random_state": 0}

LVQ = Method("julei.lvq:LVQ", examples=[_BRIEF])
GLVQ = Method(
    "julei.lvq:GLVQ", examples=[_BRIEF | {"relevance": each} for each in (None, "diagonal", "matrix")]
)
