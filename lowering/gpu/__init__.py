"""From kernels to PTX. `pipeline.compile_kernels` does all of it."""
