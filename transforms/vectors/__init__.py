"""Rewrites that make vector code cheaper: fewer accesses, and narrower lanes."""
