"""Moves, loads, stores and asynchronous copies."""

from __future__ import annotations

import numpy as np

from ..access import load, load_prefix, sites, store
from ..batch import Batch, Copy, uniform
from ..decoder import Decoder, Handler
from ..memory import AWAITED, SET
from ..program import Reader
from ..races import Access
from ..scope import Register
from ..syntax import Address, Operand, flatten
from ..types import BITS, DTYPES, INTEGERS, Array, Lanes, Refusal, join, split

SCOPES = ("cta", "cluster", "gpu", "sys")
_TYPES = ("b8", "u8", "s8", *BITS, *INTEGERS, "f32", "f64")
_PREFETCHES = ("L2::64B", "L2::128B", "L2::256B")
_EVICTIONS = tuple(
    f"L1::{name}"
    for name in ("evict_normal", "evict_unchanged", "evict_first", "evict_last", "no_allocate")
)


def take_space(d: Decoder) -> str:
    spaces = ("global", "shared", "shared::cta", "local", "const", "param")
    return (d.take(*spaces, "param::entry", "param::func") or "generic").split("::")[0]


def _mov(d: Decoder) -> None:
    type = d.need("pred", *BITS, *INTEGERS, "f32", "f64")
    sinks, sources = map(flatten, d.operands(2))
    count = len(sinks) * len(sources)
    if count == 1:
        write, read = d.sink(sinks[0], type), d.source(sources[0], type)
        d.emit(lambda b, lanes: write(b, lanes, read(b, lanes)))
        return
    if type not in BITS or 1 not in (len(sinks), len(sources)) or count not in (2, 4):
        raise Refusal("a vector move packs or unpacks two or four pieces of a .b16, .b32 or .b64")
    if (piece := f"b{int(type[1:]) // count}") not in DTYPES:
        raise Refusal(f"a .{type} does not have {count} pieces")
    if len(sinks) == 1:
        write, reads = d.sink(sinks[0], type), [d.source(source, piece) for source in sources]
        d.emit(lambda b, lanes: write(b, lanes, join([read(b, lanes) for read in reads])))
    else:
        scatter(d, sinks, piece, d.source(sources[0], type))


def scatter(d: Decoder, sinks: tuple[Operand, ...], type: str, read: Reader) -> None:
    """Emits the writing of each piece of a value to its own register."""
    writes, dtype = [d.sink(sink, type, wider=True) for sink in sinks], DTYPES[type]

    def run(batch: Batch, lanes: Lanes) -> None:
        values = read(batch, lanes)
        pieces = [values] if len(writes) == 1 else split(values, len(writes)).T
        for write, piece in zip(writes, pieces):
            write(batch, lanes, piece.view(dtype))

    d.emit(run)


def _shape(d: Decoder) -> tuple[str, int, int]:
    """The type of an access's elements, their number, and its bytes."""
    count, type = int((d.take("v2", "v4") or "v1")[1]), d.need(*_TYPES)
    if (size := count * DTYPES[type].itemsize) > 16:
        raise Refusal("an access moves at most 16 bytes")
    return type, count, size


def _is_atomic(d: Decoder, order: str | None, space: str) -> bool:
    """Volatile shared memory is how old code leaves out warp barriers, so that is not excused."""
    if order in ("relaxed", "acquire", "release"):
        return bool(d.need(*SCOPES))
    return order == "volatile" and space != "shared"


def _ld(d: Decoder) -> None:
    sinks, operand = d.operands(2)
    (type, count, size), (space, address) = _shape(d), d.address(operand, take_space(d))
    atomic = _is_atomic(d, d.take("weak", "volatile", "relaxed", "acquire"), space)
    for hints in (("ca", "cg", "cs", "lu", "cv"), _EVICTIONS, _PREFETCHES):
        d.take(*hints)
    if space == "global":
        d.take("nc")

    def read(batch: Batch, lanes: Lanes) -> Array:
        return load(batch, space, lanes, address(batch, lanes), size)

    def read_once(batch: Batch, lanes: Lanes) -> Array:
        return uniform(read(batch, lanes[:1]))[: len(lanes)]

    def poll(batch: Batch, lanes: Lanes) -> Array:
        batch.polls += 1
        batch.clocks.acquire(lanes)
        return load(batch, space, lanes, address(batch, lanes), size, Access.PROBE)

    assert isinstance(operand, Address)
    same = space == "param" and not isinstance(d.meaning(operand.base or 0), Register)
    scatter(d, d.elements(sinks, count), type, poll if atomic else read_once if same else read)


def _st(d: Decoder) -> None:
    operand, sources = d.operands(2)
    (type, count, _), (space, address) = _shape(d), d.address(operand, take_space(d))
    order = d.take("weak", "volatile", "relaxed", "release")
    access = Access.ATOMIC if _is_atomic(d, order, space) else Access.WRITE
    for hints in (("wb", "cg", "cs", "wt"), _EVICTIONS):
        d.take(*hints)
    reads = [d.source(source, type, wider=True) for source in d.elements(sources, count)]

    def run(batch: Batch, lanes: Lanes) -> None:
        if order == "release":
            batch.clocks.fence(lanes)
        values = join([read(batch, lanes) for read in reads])
        store(batch, space, lanes, address(batch, lanes), values, access)
        if access is Access.ATOMIC:
            batch.clocks.publish(lanes)

    d.emit(run)


def _cp(d: Decoder) -> None:
    d.need("async")
    form = d.need("ca", "cg", "commit_group", "wait_group", "wait_all")
    if form in ("ca", "cg"):
        _start_copy(d, (4, 8, 16) if form == "ca" else (16,))
    elif form == "wait_group":
        spared = d.literal(d.operands(1)[0])
        d.emit(lambda b, lanes: _complete(b, lanes, spared))
    else:
        d.operands(0)
        d.emit(_commit)
        if form == "wait_all":
            d.emit(lambda b, lanes: _complete(b, lanes, 0))


def _start_copy(d: Decoder, sizes: tuple[int, ...]) -> None:
    """The bytes move at once, but nothing may touch them until their thread has waited."""
    d.need("shared", "shared::cta")
    d.need("global")
    d.take(*_PREFETCHES)
    to, origin, amount, *rest = d.operands(3, 4)
    if (size := d.literal(amount)) not in sizes:
        raise Refusal(f"`{d.statement.opcode}` cannot copy {size} bytes")
    destination, source = d.address(to, "shared")[1], d.address(origin, "global")[1]
    length = _source_length(d, rest[0] if rest else size, size)

    def run(batch: Batch, lanes: Lanes) -> None:
        values = load_prefix(batch, lanes, source(batch, lanes), size, length(batch, lanes))
        addresses = destination(batch, lanes)
        store(batch, "shared", lanes, addresses, values, state=AWAITED)
        batch.copies.append(Copy(lanes, addresses, size, batch.committed[lanes]))

    d.emit(run)


def _source_length(d: Decoder, operand: Operand, size: int) -> Reader:
    if isinstance(register := d.meaning(operand), Register) and register.dtype.kind == "b":
        ignored = d.source(operand, "pred")
        return lambda b, lanes: np.where(ignored(b, lanes), 0, size)
    return d.source(operand, "u32")


def _commit(batch: Batch, lanes: Lanes) -> None:
    batch.committed[lanes] += 1


def _complete(batch: Batch, lanes: Lanes, spared: int) -> None:
    """Ends all but the latest `spared` groups. A copy counts as its thread's write at this time."""
    limit = np.zeros(batch.size, np.int64)
    limit[lanes] = batch.committed[lanes] - spared
    pending: list[Copy] = []
    for copy in batch.copies:
        done = copy.groups < limit[copy.lanes]
        if done.any():
            ended, addresses = copy.lanes[done], copy.addresses[done]
            for _, site in sites(batch, "shared", ended, addresses, copy.size, Access.WRITE):
                site.mark(SET)
                site.watch(unchanged=np.ones(len(ended), bool))
        if not done.all():
            left = ~done
            rest = copy.lanes[left], copy.addresses[left], copy.size, copy.groups[left]
            pending.append(Copy(*rest))
    batch.copies = pending


def _prefetch(d: Decoder) -> None:
    d.need("L1", "L2", "L2::evict_last", "L2::evict_normal")
    d.address(d.operands(1)[0], take_space(d))


HANDLERS: dict[str, Handler] = {
    "mov": _mov,
    "ld": _ld,
    "ldu": _ld,
    "st": _st,
    "cp": _cp,
    "prefetch": _prefetch,
}
