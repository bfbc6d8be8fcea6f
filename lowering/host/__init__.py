"""The host program: the code that launches kernels and moves their data."""
