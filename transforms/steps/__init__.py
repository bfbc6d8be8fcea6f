"""The steps of a schedule, one to a file."""
