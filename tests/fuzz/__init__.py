"""Random programs, schedules and arrays, for `test_random.py`."""
