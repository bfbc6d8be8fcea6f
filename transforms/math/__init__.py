"""Transcendental functions as plain arithmetic. docs/math.md gives the methods and the errors."""
