"""NumPy array programs. NumPy, Numba and JAX each run the same source."""

from functools import partial

import numpy as np

from .workload import Workload, f32, rand


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(x, gain, bias):
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5) * gain + bias


def attention(q, k, v):
    scores = q @ k.transpose(0, 2, 1) * 0.125
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True)) @ v


def perceptron(x, w1, b1, w2, b2):
    return np.tanh(x @ w1 + b1) @ w2 + b2


def corners(image):
    gx = image[1:-1, 2:] - image[1:-1, :-2]
    gy = image[2:, 1:-1] - image[:-2, 1:-1]
    xx, yy, xy = gx * gx, gy * gy, gx * gy
    a = xx[:-1, :-1] + xx[1:, :-1] + xx[:-1, 1:] + xx[1:, 1:]
    b = yy[:-1, :-1] + yy[1:, :-1] + yy[:-1, 1:] + yy[1:, 1:]
    c = xy[:-1, :-1] + xy[1:, :-1] + xy[:-1, 1:] + xy[1:, 1:]
    return a * b - c * c - 0.04 * (a + b) ** 2


def diffuse(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1, 1:-1] += 0.1 * (
            u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6.0 * u[1:-1, 1:-1, 1:-1]
        )  # fmt: skip


def great_circle(lat1, lon1, lat2, lon2):
    h = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * np.arcsin(np.sqrt(h))


def nearest_centre(points, centres):
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)


def layers(rows, outer, hidden):
    shapes = (rows, outer), (outer, hidden), (hidden,), (hidden, outer), (outer,)
    return tuple(rand(*shape, dtype=f32) - f32(0.6) for shape in shapes)


def program(function, make_arguments, **details):
    return Workload(function.__name__, function, make_arguments, is_array_code=True, **details)


singles = partial(rand, dtype=f32)

WORKLOADS = [
    program(
        softmax,
        lambda m, n: (singles(m, n),),
        size=(4096, 1000),
        trial=(37, 100),
        flops=lambda m, n: 5 * m * n,
        traffic=lambda m, n: 8 * m * n,
    ),
    program(
        layer_norm,
        lambda m, n: (singles(m, n), singles(n), singles(n)),
        size=(4096, 768),
        trial=(37, 100),
        flops=lambda m, n: 7 * m * n,
        traffic=lambda m, n: 8 * m * n,
    ),
    program(
        attention,
        lambda *shape: tuple(singles(*shape) for _ in range(3)),
        size=(8, 1024, 64),
        trial=(2, 33, 16),
        flops=lambda heads, n, width: heads * n * n * (4 * width + 6),
    ),
    program(
        perceptron,
        layers,
        size=(1024, 256, 1024),
        trial=(33, 20, 40),
        flops=lambda rows, outer, hidden: 4 * rows * outer * hidden,
    ),
    program(
        corners,
        lambda n: (singles(n, n),),
        size=(2048,),
        trial=(45,),
        flops=lambda n: 21 * n * n,
        traffic=lambda n: 8 * n * n,
    ),
    program(
        diffuse,
        lambda n, steps: (rand(n, n, n), steps),
        size=(128, 5),
        trial=(12, 2),
        flops=lambda n, steps: 9 * steps * n**3,
    ),
    program(
        great_circle,
        lambda n: tuple(rand(n) for _ in range(4)),
        size=(10**6,),
        trial=(1000,),
        flops=lambda n: 16 * n,
        traffic=lambda n: 40 * n,
    ),
    program(
        nearest_centre,
        lambda points, centres, width: (rand(points, width), rand(centres, width)),
        size=(20_000, 32, 16),
        trial=(100, 12, 16),
        flops=lambda points, centres, width: 3 * points * centres * width,
    ),
]
