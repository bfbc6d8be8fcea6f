"""Builds IR by running a Python function on symbolic values. `treadle.builder` is its face."""
