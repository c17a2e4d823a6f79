"""Mean shift, which only the library has."""

from julei._catalog._method import Method

MEAN_SHIFT = Method("julei.density:MeanShift", examples=[{}])
