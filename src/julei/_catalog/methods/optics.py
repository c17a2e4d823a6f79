"""OPTICS, which only the library has."""

from julei._catalog._method import Method

OPTICS = Method("julei.density:OPTICS", examples=[{}])
