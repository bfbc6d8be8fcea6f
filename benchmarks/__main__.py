"""Prints the hardware and the benchmarks' tables, in Markdown."""

import argparse
import os
import sys
from pathlib import Path

from . import GROUPS, tables
from .lengths import lengths
from .startup import startup
from .sweep import SIZES, sweep

SECTIONS = ("limits", *GROUPS, "calls", "startup", "lengths", "scaling", "sweep")
PLOT = Path(__file__).parent.parent / "docs" / "matmul.svg"


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=SECTIONS,
        help=f"workloads, or any of {', '.join(SECTIONS)}; by default, all of these",
    )
    parser.add_argument("--turns", type=positive, help="how often to time each contender")
    parser.add_argument(
        "--largest",
        type=int,
        choices=SIZES,
        default=SIZES[-1],
        metavar="N",
        help="the size at which the sweep ends",
    )
    parser.add_argument("--plot", type=Path, default=PLOT, help="where the sweep is drawn")
    options = parser.parse_args()
    known = [*SECTIONS, *(workload.name for group in GROUPS.values() for workload in group)]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"unknown name {unknown[0]!r}: choose from {', '.join(known)}")
    return options


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main():
    options = parse_options()
    os.environ["TREADLE_CACHE_MB"] = "0"  # compile times are those of a real compilation
    names, complete = set(options.names), True
    tables.hardware()
    if "limits" in names:
        tables.limits()
    for group, workloads in GROUPS.items():
        if chosen := [workload for workload in workloads if names & {group, workload.name}]:
            complete &= tables.speeds(group, chosen, options.turns)
    if "calls" in names:
        tables.calls()
    if "startup" in names:
        startup(options.turns)
    if "lengths" in names:
        lengths()
    if "scaling" in names:
        tables.scaling(options.turns)
    if "sweep" in names:
        sweep(options.largest, options.turns, options.plot)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
