"""Proposes schedules. Whether one is legal is decided elsewhere."""
