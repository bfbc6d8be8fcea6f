"""Tables in Markdown. Rows are printed as they are measured."""

_UNITS = ((1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns"))


def heading(title):
    print(f"\n## {title}")


def header(label, *columns):
    print()
    row(label, *columns)
    print("|---|" + "--:|" * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def figure(value):
    """Three significant digits at least, and no exponent."""
    return f"{value:,.{sum(value < limit for limit in (100, 10, 1))}f}"


def duration(time):
    scale, unit = next((s, u) for s, u in _UNITS if time * s >= 1 or u == "ns")
    return f"{figure(time * scale)} {unit}"
