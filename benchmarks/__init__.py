"""Treadle beside NumPy, Numba and Halide. Run with `make bench` or `python -m benchmarks`.

small, large, variants, images    the workloads: plain Python, with no hint for any compiler
arrays                            NumPy array programs, with JAX as one more peer
halide_pipelines                  the image pipelines again, in Halide with hand-made schedules
harness                           checks each contender, then times them in turns
machine                           the hardware
tables, sweep, startup, lengths   the sections of the report
report                            its tables, in Markdown
gpu, gpu_check                    the same on a GPU, and `make gpu-check`
"""

from . import arrays, images, large, small, variants

GROUPS = {
    "small": small.WORKLOADS,
    "large": large.WORKLOADS,
    "variants": variants.WORKLOADS,
    "images": images.WORKLOADS,
    "arrays": arrays.WORKLOADS,
}
