"""Attributes that keep what upstream's types said of a function, once it is raised.

Each is an array of positions. They refine the signature that the function's new types suggest.
"""

UNSIGNED_PARAMETERS = "tr_loop.unsigned_parameters"
"""The integer parameters that are unsigned. An array is taken whatever its sign."""
UNSIGNED_RESULTS = "tr_loop.unsigned_results"
"""The results that are unsigned integers, or arrays of them."""
VIEWS = "tr_loop.views"
"""The results that may be part of another array."""
