"""From a Python function and the kinds of its arguments to the IR that its variants share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from itertools import repeat
from typing import Any, cast

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp

from ..abi import Signature
from ..dialects.signature import SIGNATURE, TF32, format_signature
from ..frontend.translate import Parameters, translate
from ..runtime.arguments import kind_of
from .contracts import needs_of, rehomed
from .options import Options
from .pipeline import verify
from .placements import placement_of
from .variants import Source, Variants, blaming_treadle


def variants_of(function: Callable[..., Any], parameters: Parameters, options: Options) -> Variants:
    target = options.target()
    anywhere = tuple((name, rehomed(kind, repeat(None))) for name, kind in parameters)
    with blaming_treadle(function.__name__):
        program = translate(function, anywhere, relaxed=options.math != "strict")
        verify(program.module, translate.__name__)
        op = cast(FuncOp, program.module.body.block.first_op)
        captured = {f"__global{n}": array for n, array in enumerate(program.captures)}
        parameters += tuple((name, kind_of(name, array)) for name, array in captured.items())
        signature = Signature(parameters, program.signature.result)
        op.attributes[SIGNATURE] = StringAttr(format_signature(signature))
        if options.math == "tf32":
            op.attributes[TF32] = UnitAttr()
        source = Source(
            module=program.module,
            name=op.sym_name.data,
            signature=signature,
            needs=needs_of(op, signature, settled=False),
            target=target,
            schedule=options.schedule,
            exceptions=program.exceptions,
            captures=program.captures,
            budget=options.budget,
            placement=placement_of(program.module, signature, options),
            defaults=_defaults_of(function) | captured,
        )
    return Variants(source)


def _defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}
