"""Compares a function with its compiled form, on one set of arguments."""

import copy
from functools import partial

import numpy as np

import treadle


def outcome(function, arguments):
    """The result, or the exception."""
    try:
        with np.errstate(all="ignore"):
            return function(*arguments)
    except Exception as error:
        return error


def whole(*shape, dtype=float, low=-4, high=5):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def agree(function, *arguments, kernel=None, may_raise=True, **options):
    """Returns the kernel, which is given the very arrays. They must not overlap."""
    kernel = kernel or treadle.jit(function, **options).compile(*arguments)
    copies = copy.deepcopy(arguments)
    wanted, got = outcome(function, copies), outcome(kernel, arguments)
    if isinstance(wanted, Exception) or isinstance(got, Exception):
        assert type(got) is type(wanted), f"{got!r}, not {wanted!r}"
        assert may_raise, f"both raise {got!r}"
    else:
        np.testing.assert_equal(got, wanted)
        np.testing.assert_equal(arguments, copies)
    return kernel


agree_on_result = partial(agree, may_raise=False)
