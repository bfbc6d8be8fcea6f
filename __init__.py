"""Plain Python loops, compiled to vectorised and threaded machine code."""
