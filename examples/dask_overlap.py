"""A stencil over an array in chunks, on a cluster of local processes."""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import treadle


def smoother(weight):
    """A closure, which travels to the workers with its source. Each compiles it once at most."""

    def smooth(a):
        out = a.copy()
        for i in range(1, a.shape[0] - 1):
            for j in range(1, a.shape[1] - 1):
                around = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]
                out[i, j] += weight * (around - 4 * a[i, j])
        return out

    return treadle.jit(smooth)


def main():
    image, smooth = np.random.default_rng(0).random((800, 800)), smoother(0.2)
    chunks = da.from_array(image, chunks=200)
    # With `meta`, Dask does not call the function on an empty array to learn its result's type.
    smoothed = da.map_overlap(smooth, chunks, depth=1, boundary="none", meta=image[:0, :0])
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster):
        result = smoothed.compute()
    np.testing.assert_allclose(result, smooth(image))
    print(f"{chunks.npartitions} chunks agree with the whole")


if __name__ == "__main__":
    main()
