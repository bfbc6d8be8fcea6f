"""Image pipelines of several stages, each a loop nest that fills a whole temporary."""

from dataclasses import replace

import numpy as np

from .large import BOX_BLUR
from .workload import Workload, f32, rand


def unsharp_mask(out, image):
    """Scales each pixel of an interleaved RGB image by how its brightness differs from a blur."""
    h, w, _ = out.shape
    grey = np.empty((h + 4, w + 4), f32)
    for y in range(h + 4):
        for x in range(w + 4):
            r, g, b = image[y, x, 0], image[y, x, 1], image[y, x, 2]
            grey[y, x] = f32(0.299) * r + f32(0.587) * g + f32(0.114) * b
    down = np.empty((h, w + 4), f32)
    for y in range(h):
        for x in range(w + 4):
            far, near = grey[y, x] + grey[y + 4, x], grey[y + 1, x] + grey[y + 3, x]
            down[y, x] = f32(0.0625) * far + f32(0.25) * near + f32(0.375) * grey[y + 2, x]
    gain = np.empty((h, w), f32)
    for y in range(h):
        for x in range(w):
            far, near = down[y, x] + down[y, x + 4], down[y, x + 1] + down[y, x + 3]
            blurred = f32(0.0625) * far + f32(0.25) * near + f32(0.375) * down[y, x + 2]
            gain[y, x] = (f32(2) * grey[y + 2, x + 2] - blurred) / grey[y + 2, x + 2]
    for y in range(h):
        for x in range(w):
            for c in range(3):
                out[y, x, c] = gain[y, x] * image[y + 2, x + 2, c]


def harris_corners(out, image):
    """Sobel gradients, their products, 3×3 sums of those, and the corner response."""
    h, w = out.shape
    gx, gy = np.empty((h + 2, w + 2), f32), np.empty((h + 2, w + 2), f32)
    for y in range(h + 2):
        for x in range(w + 2):
            falling = image[y + 2, x + 2] - image[y, x]
            rising = image[y, x + 2] - image[y + 2, x]
            gx[y, x] = falling + rising + f32(2) * (image[y + 1, x + 2] - image[y + 1, x])
            gy[y, x] = falling - rising + f32(2) * (image[y + 2, x + 1] - image[y, x + 1])
    xx, yy, xy = np.empty_like(gx), np.empty_like(gx), np.empty_like(gx)
    for y in range(h + 2):
        for x in range(w + 2):
            xx[y, x] = gx[y, x] * gx[y, x]
            yy[y, x] = gy[y, x] * gy[y, x]
            xy[y, x] = gx[y, x] * gy[y, x]
    for y in range(h):
        for x in range(w):
            a = b = c = f32(0)
            for u in range(3):
                for v in range(3):
                    a += xx[y + u, x + v]
                    b += yy[y + u, x + v]
                    c += xy[y + u, x + v]
            out[y, x] = a * b - c * c - f32(0.04) * (a + b) * (a + b)


WORKLOADS = [
    replace(BOX_BLUR, name="blur", halide="box_blur"),
    Workload(
        "unsharp_mask",
        unsharp_mask,
        lambda h, w: (rand(h, w, 3, dtype=f32), rand(h + 4, w + 4, 3, dtype=f32)),
        size=(1536, 2560),
        trial=(67, 261),
        flops=lambda h, w: 25 * h * w,
        prange="y",
        halide="unsharp_mask",
    ),
    Workload(
        "harris_corners",
        harris_corners,
        lambda h, w: (rand(h, w, dtype=f32), rand(h + 4, w + 4, dtype=f32)),
        size=(1536, 2560),
        trial=(67, 261),
        flops=lambda h, w: 44 * h * w,
        prange="y",
        halide="harris_corners",
    ),
]
