"""Sizes of tiles, rings and groups are powers of two."""

from math import ceil


def power_above(number: float) -> int:
    """The least that is not below a positive number."""
    return 1 << (ceil(number) - 1).bit_length()


def power_below(number: int) -> int:
    """The greatest that is not above it."""
    return 1 << number.bit_length() - 1
