"""Ranks basic blocks so that threads which part at a branch come together again.

Threads at the lowest rank run first. A block ranks after all that lead to it, and a loop's blocks
rank before whatever follows the loop. Each loop gets one last block through which its back edges
pass, so that no thread starts an iteration before the others have ended the previous one.
"""

from __future__ import annotations

import math
from collections import defaultdict

from .program import BasicBlock


def rank_blocks(entry: BasicBlock) -> list[BasicBlock]:
    order = _reverse_postorder(entry)
    position = {block: number for number, block in enumerate(order)}
    predecessors: dict[BasicBlock, list[BasicBlock]] = defaultdict(list)
    for block in order:
        for successor in block.successors:
            predecessors[successor].append(block)
    keys: dict[BasicBlock, list[float]] = {block: [] for block in order}
    for header in order:
        if ends := [end for end in predecessors[header] if position[end] >= position[header]]:
            for block in _loop(header, ends, predecessors, position):
                keys[block].append(position[header])
            latch = BasicBlock(successors=[header], closes_loop=True)
            keys[latch] = [*keys[header], math.inf]
            for end in ends:
                end.successors = [latch if to is header else to for to in end.successors]
    ranked = sorted(keys, key=lambda block: [*keys[block], position.get(block, 0)])
    for rank, block in enumerate(ranked):
        block.rank = rank
    return ranked


def _reverse_postorder(entry: BasicBlock) -> list[BasicBlock]:
    finished: list[BasicBlock] = []
    seen, path = {entry}, [entry]
    while path:
        if unseen := [block for block in path[-1].successors if block not in seen]:
            seen.add(unseen[0])
            path.append(unseen[0])
        else:
            finished.append(path.pop())
    return finished[::-1]


def _loop(
    header: BasicBlock,
    ends: list[BasicBlock],
    predecessors: dict[BasicBlock, list[BasicBlock]],
    position: dict[BasicBlock, int],
) -> set[BasicBlock]:
    body, pending = {header}, list(ends)
    while pending:
        block = pending.pop()
        if block not in body and position[block] > position[header]:
            body.add(block)
            pending += predecessors[block]
    return body
