"""The image pipelines in Halide, each under several hand-made schedules. The fastest counts.

A pipeline returns its input, its output, and the stages worth storing. The others are inlined.
Halide lists axes innermost first.
"""

import halide as hl

c, x, y, xi, yi, xo, yo = map(hl.Var, ["c", "x", "y", "xi", "yi", "xo", "yo"])
TARGET = hl.get_host_target()
LANES = TARGET.natural_vector_size(hl.Float(32))


def stage(value):
    function = hl.Func()
    function[x, y] = value
    return function


def box_blur():
    image = hl.ImageParam(hl.Float(32), 2)
    rows = stage((image[x, y] + image[x + 1, y] + image[x + 2, y]) / 3)
    return image, stage((rows[x, y] + rows[x, y + 1] + rows[x, y + 2]) / 3), [rows]


def binomial(taps):
    a, b, middle, d, e = taps
    return hl.f32(0.0625) * (a + e) + hl.f32(0.25) * (b + d) + hl.f32(0.375) * middle


def unsharp_mask():
    image = hl.ImageParam(hl.Float(32), 3)
    r, g, b = (image[channel, x, y] for channel in range(3))
    grey = stage(hl.f32(0.299) * r + hl.f32(0.587) * g + hl.f32(0.114) * b)
    down = stage(binomial(grey[x, y + n] for n in range(5)))
    blurred = binomial(down[x + n, y] for n in range(5))
    gain = stage((2 * grey[x + 2, y + 2] - blurred) / grey[x + 2, y + 2])
    out = hl.Func()
    out[c, x, y] = gain[x, y] * image[c, x + 2, y + 2]

    for interleaved in (image, out.output_buffer()):
        interleaved.dim(0).set_bounds(0, 3).dim(1).set_stride(3)
    out.bound(c, 0, 3).unroll(c)
    return image, out, [grey, down, gain]


def harris_corners():
    image = hl.ImageParam(hl.Float(32), 2)
    falling, rising = image[x + 2, y + 2] - image[x, y], image[x + 2, y] - image[x, y + 2]
    gx = stage(falling + rising + 2 * (image[x + 2, y + 1] - image[x, y + 1]))
    gy = stage(falling - rising + 2 * (image[x + 1, y + 2] - image[x + 1, y]))
    xx, yy, xy = (
        sum(p[x + v, y + u] * q[x + v, y + u] for u in range(3) for v in range(3))
        for p, q in ((gx, gx), (gy, gy), (gx, gy))
    )
    return image, stage(xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy)), [gx, gy]


def sliding(out, stored, rows):
    """Each thread takes strips, and keeps only the last few rows of each stage."""
    out.split(y, yo, yi, rows).parallel(yo).vectorize(x, LANES)
    for function in stored:
        function.store_at(out, yo).compute_at(out, yi).vectorize(x, LANES)


def sliding_fused(out, stored, rows):
    """As `sliding`, with all the stages in one loop. They must not read each other."""
    sliding(out, stored, rows)
    for function in stored[1:]:
        function.compute_with(stored[0], x)


def tiled(out, stored, rows):
    """Each tile computes all that it needs of each stage."""
    out.tile(x, y, xo, yo, xi, yi, 256, rows).parallel(yo).vectorize(xi, LANES)
    for function in stored:
        function.compute_at(out, xo).vectorize(x, LANES)


def inlined(out, _, rows):
    """Nothing is stored, and stages are computed again wherever they are read."""
    out.split(y, yo, yi, rows).parallel(yo).vectorize(x, LANES)


PIPELINES = {
    "box_blur": (box_blur, [(sliding, 32), (sliding, 64), (tiled, 32), (inlined, 32)]),
    "unsharp_mask": (unsharp_mask, [(sliding, 32), (sliding, 64), (tiled, 32)]),
    "harris_corners": (harris_corners, [(sliding, 32), (sliding_fused, 64), (tiled, 32)]),
}


def compiled(pipeline, schedule, rows):
    image, out, stored = pipeline()
    schedule(out, stored, rows)
    native = out.compile_to_callable([image], TARGET)
    return lambda result, source: native(source, result)


def versions(name):
    """Functions of the output and the image, by schedule."""
    pipeline, schedules = PIPELINES[name]
    return {f"{s.__name__} {rows}": compiled(pipeline, s, rows) for s, rows in schedules}
