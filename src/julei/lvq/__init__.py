"""Learning vector quantisation: classifiers made of a few labelled prototypes."""

from julei.lvq._glvq import GLVQ
from julei.lvq._lvq import LVQ

__all__ = ["GLVQ", "LVQ"]
