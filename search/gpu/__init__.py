"""The cost model for nests that are placed on a GPU."""
