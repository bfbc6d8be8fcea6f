"""Loads and calls machine code. Never imports xDSL."""
