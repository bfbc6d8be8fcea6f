"""Compile time against length, for four kinds of array program.

Each program repeats a passage with other constants, offsets and operands, until it is long enough.
"""

import runpy
import tempfile
import time
from itertools import chain, count, islice
from pathlib import Path
from random import Random

import numpy as np

import treadle

from .report import duration, header, heading, row

LENGTHS = (50, 100, 200, 400)


def weather(pick):
    """Flux-limited diffusion and advection, on three-dimensional fields."""
    a, b, c = pick.sample(("u", "v", "w", "t"), 3)
    k = pick.randrange(2, 99) / 1000
    return f"""
    lap = 4 * {a}[1:-1, 1:-1] - ({a}[2:, 1:-1] + {a}[:-2, 1:-1] + {a}[1:-1, 2:] + {a}[1:-1, :-2])
    fx = lap[1:, 1:-1] - lap[:-1, 1:-1]
    fx = np.where(fx * ({a}[2:-1, 2:-2] - {a}[1:-2, 2:-2]) > 0, 0, fx)
    fy = lap[1:-1, 1:] - lap[1:-1, :-1]
    fy = np.where(fy * ({a}[2:-2, 2:-1] - {a}[2:-2, 1:-2]) > 0, 0, fy)
    {b}[2:-2, 2:-2] -= {k} * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])
    lift = 0.5 * ({c}[:, :, 1:] + {c}[:, :, :-1])
    flux = np.maximum(lift, 0) * {b}[:, :, :-1] + np.minimum(lift, 0) * {b}[:, :, 1:]
    {a}[:, :, 1:-1] += {k} * (flux[:, :, :-1] - flux[:, :, 1:])
    {c}[:, :, 0] = {1 - k} * {c}[:, :, 1]"""


def fluid(pick):
    """A projection method in two dimensions, with its boundary conditions."""
    a, b = pick.sample(("u", "v"), 2)
    k, h = pick.randrange(2, 99) / 1000, pick.randrange(2, 99) / 100
    return f"""
    old = {a}.copy()
    div = ({a}[1:-1, 2:] - {a}[1:-1, :-2] + {b}[2:, 1:-1] - {b}[:-2, 1:-1]) * {h}
    p[1:-1, 1:-1] = (p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1] - div) / 4
    p[:, -1] = p[:, -2]
    p[0, :] = p[1, :]
    carried = old[1:-1, 1:-1] * (old[1:-1, 1:-1] - old[1:-1, :-2])
    spread = old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1] - 4 * old[1:-1, 1:-1]
    {a}[1:-1, 1:-1] += {k} * (spread - carried - (p[1:-1, 2:] - p[1:-1, :-2]))
    {a}[{pick.choice((0, -1))}, :] = {h}
    {b}[:, {pick.choice((0, -1))}] = 0"""


def statistics(pick):
    """Elementwise functions between reductions along either axis."""
    axis, k = pick.randrange(2), pick.randrange(2, 99) / 100
    function = pick.choice(("np.tanh", "np.sin", "np.abs", "np.square"))
    return f"""
    centre = x.mean(axis={axis}, keepdims=True)
    d = x - centre
    scale = np.sqrt((d * d).mean(axis={axis}, keepdims=True) + {k})
    z = np.clip(d / scale, -3, 3)
    e = {function}(z) * {k} + y
    top = np.abs(e).max(axis={1 - axis}, keepdims=True)
    y = e / (top + 1)
    mixed = np.where(z > {k}, z, y)
    error = ((mixed - x) ** 2).sum()
    x = mixed + y / (1 + error)"""


def network(pick):
    """Layers of a transformer."""
    q, k, v, m = pick.sample(range(8), 4)
    return f"""
    h = x - x.mean(axis=-1, keepdims=True)
    h = h / np.sqrt((h * h).mean(axis=-1, keepdims=True) + 1e-5) * b[{q}] + b[{k}]
    keys = h @ w[{k}]
    scores = (h @ w[{q}]) @ keys.T * {pick.randrange(2, 99) / 1000}
    e = np.exp(scores - scores.max(axis=-1, keepdims=True))
    e = e / e.sum(axis=-1, keepdims=True)
    x = x + e @ h
    h = x @ w[{v}] + b[{v}]
    h = np.maximum(h, 0)
    x = x + 0.01 * (h @ w[{m}])"""


PROGRAMS = {
    weather: ("u", dict.fromkeys("uvwt", (100, 100, 60))),
    fluid: ("u", dict.fromkeys("uvp", (400, 400))),
    statistics: ("x", dict.fromkeys("xy", (400, 400))),
    network: ("x", {"x": (128, 256), "w": (8, 256, 256), "b": (8, 256)}),
}
"""The result of each, and the shapes of its arguments."""


def written(passage, length, folder):
    """The function, with so many lines of statements, and arguments for it."""
    (result, shapes), pick, rng = PROGRAMS[passage], Random(0), np.random.default_rng(0)
    lines = chain.from_iterable(passage(pick).splitlines()[1:] for _ in count())
    head = ["import numpy as np", f"def f({', '.join(shapes)}):"]
    path = Path(folder, f"{passage.__name__}_{length}.py")
    path.write_text("\n".join([*head, *islice(lines, length), f"    return {result}"]))
    return runpy.run_path(str(path))["f"], [rng.normal(0, 0.1, s) for s in shapes.values()]


def compile_seconds(function, arguments):
    """Of the processor. The answer is checked too."""
    start = time.process_time()
    compiled = treadle.jit(function, cache=False).compile(*arguments)
    seconds = time.process_time() - start
    got, wanted = (f(*(a.copy() for a in arguments)) for f in (compiled, function))
    np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-9)
    return seconds


def lengths():
    heading("Compile time against length")
    header("Program", *(f"{length} lines" for length in LENGTHS))
    with tempfile.TemporaryDirectory() as folder:
        compile_seconds(*written(fluid, 10, folder))  # imports the compiler
        for passage in PROGRAMS:
            times = (compile_seconds(*written(passage, n, folder)) for n in LENGTHS)
            row(passage.__name__, *map(duration, times))
