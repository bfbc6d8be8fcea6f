"""Take unions apart, wherever they flow, into their two words. No later pass sees one.

%u = scf.if %c -> (!tr_union.of<...>)           %tag, %bits = scf.if %c -> (i64, i64)
%x = tr_union.take real from %u : f64     ->    tr_loop.check (%tag == 1) else "ValueError" ...
                                                %x = arith.bitcast %bits : i64 to f64
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, ModuleOp, i1, i8, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ..analysis.structure import Structured, blocks, own_values
from ..dialects.builder import Builder
from ..dialects.types import bits_of, element_of, is_float
from ..dialects.union import FromWordsOp, MakeOp, TagOp, TakeOp, ToWordsOp, UnionType, type_of
from ..transforms.patterns import Patterns, Replacement, erase, replace
from .stage import LoweringError, ops_in

_OPS = Patterns()


def _is_union(value: SSAValue) -> bool:
    return isinstance(value.type, UnionType)


def _words(union: SSAValue) -> Sequence[SSAValue]:
    """Ops are lowered in order, so every union that is in use comes from its words."""
    assert isinstance(union.owner, FromWordsOp)
    return union.owner.operands


def _from_words(b: Builder, words: Sequence[SSAValue], type: Attribute) -> SSAValue:
    return b.create(FromWordsOp, words, [type]).result


def _resized(b: Builder, value: SSAValue, bits: int) -> SSAValue:
    if bits_of(value.type) == bits:
        return value
    kind = arith.ExtUIOp if bits_of(value.type) < bits else arith.TruncIOp
    return b.apply(kind, value, to=i64 if bits == 64 else IntegerType(bits))


@_OPS.on(MakeOp)
def _make(op: MakeOp, b: Builder) -> Replacement:
    type = type_of(op.result)
    bits = op.payload or b.const(0, type.word)
    if is_float(bits.type):
        bits = b.apply(arith.BitcastOp, bits, to=IntegerType(bits_of(bits.type)))
    tag = b.const(type.tag_of(op.variant.data), type.word)
    return _from_words(b, [tag, _resized(b, bits, bits_of(type.word))], type)


@_OPS.on(TagOp)
def _tag(op: TagOp | TakeOp, b: Builder) -> SSAValue:
    tag, _ = _words(op.union)
    return tag if tag.type == i64 else b.apply(arith.ExtSIOp, tag, to=i64)


@_OPS.on(TakeOp)
def _take(op: TakeOp, b: Builder) -> Replacement:
    (tag, bits), wanted = _words(op.union), type_of(op.union).tag_of(op.variant.data)
    name = op.variant.data.replace("{", "{{").replace("}", "}}")
    message = (
        f"cannot take `{name}`, which is variant {wanted}, of a union that holds variant {{0}}"
    )
    b.check(b.cmp("eq", tag, wanted), "ValueError", message, _tag(op, b))
    if (payload := op.result.type) == i1:
        return b.cmp("ne", _resized(b, bits, bits_of(i8)), 0)
    bits = _resized(b, bits, bits_of(payload))
    return b.apply(arith.BitcastOp, bits, to=payload) if is_float(payload) else bits


@_OPS.on(ToWordsOp)
def _to_words(op: ToWordsOp, _: Builder) -> Replacement:
    return _words(op.union)


@_OPS.on(arith.SelectOp)
def _select(op: arith.SelectOp, b: Builder) -> Replacement:
    words = [b.select(op.cond, *pair) for pair in zip(_words(op.lhs), _words(op.rhs))]
    return _from_words(b, words, op.result.type)


def _word_types(values: Iterable[SSAValue]) -> list[Attribute]:
    return [t for v in values for t in ([type_of(v).word] * 2 if _is_union(v) else [v.type])]


def _pass_words(op: Operation) -> None:
    """Of a loop, a branch, or the op that ends a block of one."""
    b, holder = Builder.before(op), op if op.regions or op.next_op else op.parent_op()
    if not (isinstance(holder, Structured) or (holder and holder.name == "tr_place.on")):
        raise LoweringError.at(op, "only loops and branches take or give a union: pass its words")
    for block in blocks(op):
        start = Builder(block, block.first_op, op.location)
        for union in filter(_is_union, block.args):
            words = [block.insert_arg(type, union.index) for type in _word_types([union])]
            union.replace_all_uses_with(_from_words(start, words, union.type))
            block.erase_arg(union)
    operands = [word for v in op.operands for word in (_words(v) if _is_union(v) else [v])]
    regions = [op.detach_region(region) for region in op.regions]
    new = b.create(type(op), operands, _word_types(op.results), regions, **op.properties)
    new.attributes, rest = op.attributes, iter(new.results)

    def regrouped(old: SSAValue) -> SSAValue:
        return _from_words(b, [next(rest), next(rest)], old.type) if _is_union(old) else next(rest)

    replace(op, list(map(regrouped, op.results)))


def lower_unions(module: ModuleOp) -> None:
    found = False
    for op in ops_in(module):
        values = [*op.operands, *own_values(op)]
        if not any(isinstance(element_of(value.type), UnionType) for value in values):
            continue
        if any(isinstance(element_of(v.type), UnionType) and not _is_union(v) for v in values):
            raise LoweringError.at(op, "an array holds the words of unions, along a last axis of 2")
        if not (isinstance(op, FromWordsOp) or _OPS.rewrite(op)):
            _pass_words(op)
        found = True
    for op in ops_in(module) if found else ():
        if isinstance(op, FromWordsOp):
            erase(op)


@dataclass(frozen=True)
class LowerUnions(ModulePass):
    name = "tr-lower-unions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_unions(op)
