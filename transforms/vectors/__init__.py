"""Rewrites that make vector code cheaper: fewer accesses, narrower lanes, cache hints."""
