"""Makes a failing trial small, by dropping steps, statements and operands while it still fails."""

import ast
from dataclasses import replace


def _edits(node):
    """Ways to make `node` smaller: a field, a position in it or None, and what goes there."""
    for field, value in ast.iter_fields(node):
        children = enumerate(value) if isinstance(value, list) else [(None, value)]
        for position, child in children:
            if isinstance(child, ast.stmt) and not isinstance(child, ast.FunctionDef):
                yield field, position, []
                if isinstance(child, ast.If | ast.For):
                    yield field, position, child.body
            parts = []
            match child:
                case ast.BinOp(left=a, right=b) | ast.IfExp(body=a, orelse=b):
                    parts = [a, b]
                case ast.BoolOp(values=parts) | ast.Call(ast.Name("min" | "max" | "abs"), parts):
                    pass
                case ast.Subscript(ctx=ast.Load()):
                    parts = [ast.Constant(1)]
            yield from ((field, position, part if position is None else [part]) for part in parts)


def _smaller_sources(source):
    tree = ast.parse(source)
    for node in list(ast.walk(tree)):
        for field, position, new in list(_edits(node)):
            old = getattr(node, field)
            setattr(
                node, field, new if position is None else old[:position] + new + old[position + 1 :]
            )
            text = ast.unparse(tree) + "\n"
            setattr(node, field, old)
            try:
                compile(text, "", "exec")
            except SyntaxError:
                continue
            yield text


def _smaller(trial):
    if len(trial.sizes) > 2:
        yield from (replace(trial, sizes=trial.sizes[:n]) for n in range(1, len(trial.sizes)))
    steps = trial.schedule.split("; ") if trial.schedule.endswith(")") else []
    for n in range(len(steps)):
        yield replace(trial, schedule="; ".join(steps[:n] + steps[n + 1 :]))
    yield from (replace(trial, source=source) for source in _smaller_sources(trial.source))


def shrink(trial, fails):
    """After a success it goes on from the same place in the list of candidates."""
    place, progress = 0, False
    while True:
        candidates = list(_smaller(trial))
        place = next((n for n in range(place, len(candidates)) if fails(candidates[n])), None)
        if place is not None:
            trial, progress = candidates[place], True
        elif progress:
            place, progress = 0, False
        else:
            return trial
