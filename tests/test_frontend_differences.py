"""Each difference from Python that docs/language.md states."""

import cmath
import math

import numpy as np
import pytest

from treadle import jit


def test_integers_wrap():
    assert jit(lambda n: n * 4 + 1)(2**62) == 1
    assert jit(lambda n: n & 0xFFFFFFFFFFFFFFFF)(-1) == -1


def test_a_huge_float_is_no_integer():
    with pytest.raises(OverflowError):
        jit(lambda x: int(x))(1e19)


def test_a_variable_has_one_type():
    @jit
    def total(x):
        s = 0
        for v in x:
            s += v
        return s

    assert type(total(np.zeros(0, np.float32))) is np.float32
    assert repr(jit(lambda c: 1 if c else 2.5)(True)) == "1.0"
    assert jit(lambda x: 1 / max(0.0, x))(np.float64(-1)) == math.inf


def test_a_python_integer_must_fit_the_type_that_its_loop_gives_it():
    @jit
    def last(x, value):
        for v in x:
            value = v
        return value

    with pytest.raises(OverflowError):
        last(np.ones(1, np.uint8), 300)


def test_integers_are_divided_as_floats():
    assert jit(lambda a, b: a / b)(2**53 + 1, 3) == float(2**53) / 3 != (2**53 + 1) / 3


def test_a_negative_exponent_must_show():
    assert jit(lambda k: 2**-k)(2) == 0.25
    with pytest.raises(ValueError, match="negative integer powers"):
        jit(lambda k: 2**k)(-2)


def test_domain_errors_give_nan_or_infinity():
    results = jit(lambda x: (math.sqrt(x), x**0.5, math.log(x + 1), (x * 1e200) ** 2))(-1.0)
    assert str(results) == "(nan, nan, -inf, inf)"


@pytest.mark.filterwarnings("error")
def test_numpy_does_not_warn():
    assert jit(lambda x: x // 0)(np.int8(1)) == 0


def test_casts_out_of_range_give_some_integer():
    assert type(jit(lambda x: np.uint8(x))(np.float64("nan"))) is np.uint8


def test_complex_functions_are_plain_formulas():
    assert cmath.isnan(jit(lambda z: cmath.sqrt(z))(complex(1, math.inf)))


def test_where_gives_a_number():
    assert type(jit(lambda x: np.where(x > 0, x, 0))(1.0)) is np.float64


def test_a_strict_zip_raises_first():
    @jit
    def copy(out, x):
        for i, v in zip(range(len(out)), x, strict=True):
            out[i] = v

    with pytest.raises(ValueError, match="different lengths"):
        copy(out := np.zeros(2), np.ones(3))
    assert not out.any()


def test_globals_are_read_once_but_their_elements_each_time():
    scale, table = 2, np.ones(1)
    scaled = jit(lambda: scale * table[0])
    assert scaled() == 2
    scale, table[0] = 3, 5
    assert scaled() == 10


def test_the_error_may_be_that_of_another_iteration():
    def gather(out, x, at):
        for j in range(at.shape[1]):
            for i in range(at.shape[0]):
                out[i, j] = x[at[i, j]]

    at = np.zeros((300, 300), int)
    at[200, 0], at[0, 200] = 77, 88
    for function, index in ((gather, 77), (jit(gather, schedule="reorder([i, j])"), 88)):
        with pytest.raises(IndexError, match=f"index {index} is"):
            function(np.zeros(at.shape), np.ones(5), at)


def test_the_least_of_two_zeros_is_either_unless_math_is_strict():
    def least(x):
        m = x[0]
        for v in x:
            m = min(m, v)
        return m

    x = np.ones(1000)
    x[1], x[64] = 0.0, -0.0
    assert jit(least)(x) == 0
    assert repr(jit(least, math="strict")(x)) == repr(least(x)) == "np.float64(0.0)"


def test_infinity_makes_a_float_of_an_integer():
    @jit
    def at_least(x):
        least = math.inf
        for v in x:
            least = min(least, v)
        return x[least]

    with pytest.raises(IndexError, match="a float on any path"):
        at_least(np.arange(3))
