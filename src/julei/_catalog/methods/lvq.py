"""Learning vector quantization. These classifiers have a command of their own, and so no name here."""

from julei._catalog._method import Method

LVQ = Method("julei.lvq:LVQ", examples=[{"max_iter": 2}])
GLVQ = Method(
    "julei.lvq:GLVQ", examples=[{"max_iter": 2, "relevance": each} for each in (None, "diagonal", "matrix")]
)
