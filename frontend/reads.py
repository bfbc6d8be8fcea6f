"""All that a translation reads of the running program goes through here, and is noted twice.

As `abi.Read`s, which each call makes again. Each has the weakest test under which the IR is still
right: for a number its value, for a function its code, and for an array or any other object only
its class. Whatever more is learnt of such an object, even its truth, takes another read.

And as questions for the disk cache. Translation is deterministic, so where the same questions get
answers with the same fingerprints, it would give the same IR, and need not run.
"""

from __future__ import annotations

import enum
import operator
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from inspect import getattr_static
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..abi import ABSENT, Answer, NDArray, Read, is_number
from .fingerprints import Fingerprints, Opaque, atom_of, is_data, is_ours, library_name, type_of
from .history import History, Path

_MOST_HIDDEN = 256
"""How many numbers may be hidden arguments."""
_MOST_APART = 32
"""The items of a longer tuple or list are hidden as one array, if they can be."""

_SHALLOW: tuple[Any, ...] = (len, bool, tuple, list, operator.getitem, operator.add, operator.mul)
"""These do not look into the items of a tuple or a list."""
_CONTAINERS = (tuple, list, dict, set, frozenset, slice)


class Found(NamedTuple):
    value: Any
    answer: Answer | None = None
    is_hidden: bool = False
    """It is a number of which only the type may be relied on."""


class Unsteady(BaseException):
    """A read gives another answer each time, so one for each call will not do.

    It is no `Exception`, which translation would take for the program's own.
    """


class Numbered(NamedTuple):
    """Stands for a root, or for part of an earlier answer."""

    number: int


class Question(NamedTuple):
    way: str
    operands: tuple[Any, ...]
    answer: bytes
    """A digest of its description."""


class Reads:
    def __init__(
        self,
        *roots: object,
        callees: Mapping[tuple[int, ...], object] | None = None,
        history: History | None = None,
    ) -> None:
        """With no roots, nothing is noted for the disk cache."""
        self.made: list[Read] = []
        self.values: list[Any] = []
        """The answer to each of `made`."""
        self.seen: dict[Path, object] = {}
        """For the history."""
        self.hidden: list[Path] = []
        self.changed = set[Answer]()
        """The numbers that an earlier translation saw with another value."""
        self.not_inlined: list[object] = []
        """Getters that do not compile, and are called by the entry stub."""
        self.prints = Fingerprints()
        self.noted: list[Question] = []
        self.is_complete = bool(roots)
        """Whether `roots` and `noted` cover all that has been read."""
        self._callees, self._history = callees or {}, history or History()
        self._paths: list[Path] = []
        self._loose: dict[int, Answer] = {}
        """By `id`, the objects that may be others at another call."""
        self._held: dict[int, object] = {}
        """By `id`, those of the user's that are the same at every call, though they may change."""
        self._asked: dict[object, tuple[Found, object]] = {}
        self._entries: dict[object, Found] = {}
        self.roots = b"".join(map(self._digest, roots))

    # Questions.

    def argument(self, *path: int) -> Found:
        """One of `callees`, by its position and then one in each tuple."""
        return self._ask("argument", *path)

    def variable(self, function: Any, name: str) -> Found:
        """Of its closure, its globals or the builtins. Raises `NameError`."""
        if is_ours(function):
            return Found(_look_up(function, name))
        return self._ask("variable", function, name)

    def module(self, function: Any, name: str, wanted: Sequence[str], level: int = 0) -> Found:
        """As an `import` in the function gives it."""
        if is_ours(function):
            return Found(_import(function, name, tuple(wanted), level))
        return self._attempt("module", _import, function, name, tuple(wanted), level)

    def code(self, function: FunctionType) -> None:
        """Notes that it is being translated."""
        if id(function) not in self._loose and not is_ours(function):
            self._ask("code", function)

    def apply(self, function: Callable[..., Any], *operands: Any) -> Found:
        """Calls a function of a library, at each call if what it gives could change."""
        is_live = any(map(self._is_live, operands))
        if function is getattr and not is_live:
            is_live = not _is_fixed_attribute(*operands)
        if is_live or not any(function is other for other in (getattr, *_SHALLOW)):
            for operand in operands:
                if not self._is_live(operand):
                    self.freeze(operand)
        if not is_live:
            return Found(_quietly(function, *operands))
        return self._attempt("call", function, *operands)

    def known(self, function: Callable[..., Any], *operands: Any) -> Any:
        """As `apply`, where a number is needed at compile time."""
        return self._fixed(self.apply(function, *operands))

    def items(self, sequence: Sequence[object]) -> list[Found]:
        """Of a tuple or a list."""
        if id(sequence) not in self._loose:
            return list(map(Found, sequence))
        if type(sequence) is list and _is_plain_data(snapshot := tuple(sequence)):
            self._remember(path := self._path(sequence), snapshot)
            if not self._history.varies(path, snapshot):
                return list(map(Found, self._ask("items", sequence).value))
        count = self.known(len, sequence)
        return [self.apply(operator.getitem, sequence, n) for n in range(count)]

    def as_array(self, sequence: Any) -> NDArray | None:
        """A list or a tuple of numbers that keeps changing, if it is long or its length changes."""
        if type_of(sequence) not in (tuple, list) or id(sequence) not in self._loose:
            return None
        path = "array", (own := self._path(sequence))
        is_long = len(sequence) > _MOST_APART and self._history.changes(own, tuple(sequence))
        grows = self._history.changes(_path_of_call(len, [own]), len(sequence))
        if path in self._history.fixed or not (is_long or grows) or _packed(sequence) is None:
            return None
        self.hidden.append(path)
        self.seen[own], self.seen[_path_of_call(len, [own])] = tuple(sequence), len(sequence)
        return self.apply(_packed, sequence).value

    def entries(self, mapping: Any) -> dict[Any, Found]:
        keys = map(self._fixed, self.items(self.known(tuple, mapping)))
        return {key: self.apply(operator.getitem, mapping, key) for key in keys}

    def are_identical(self, a: object, b: object) -> bool:
        """Of two objects that differ now, or else are known to be one."""
        may_meet = type(a) is type(b) and (id(a) in self._loose or id(b) in self._loose)
        return self.known(operator.is_, a, b) if may_meet else a is b

    def freeze(self, value: Any) -> None:
        """Guards all that it holds, for code that looks into it by itself."""
        if not isinstance(value, _CONTAINERS):
            self._keep(value)
            if self._is_live(value) and getattr_static(value, "dtype", None) is not None:
                self.apply(getattr, value, "dtype")  # which `np.dtype` looks for
        for part in self._parts(value):
            self.freeze(self._fixed(part))

    def retain(self, value: Any) -> None:
        """Guards its identity, for compiled code that is to hold it."""
        if id(value) in self._loose:
            return self._keep(value)
        for part in self._parts(value):
            self.retain(part.value)

    def source_of(self, array: object) -> Answer | None:
        return self._loose.get(id(array))

    def value_of(self, capture: object) -> Any:
        return self.values[capture.position] if isinstance(capture, Answer) else capture

    def repeats(self, earlier: Sequence[Question]) -> bool:
        """Asks those questions, up to the first that has another answer now."""
        for question in earlier:
            objects = self.prints.objects
            operands = [objects[o.number] if type(o) is Numbered else o for o in question.operands]
            try:
                self._ask(question.way, *operands)
            except (Exception, Unsteady):  # if it matters, translation will meet it too
                return False
            if not self.is_complete or self.noted[-1].answer != question.answer:
                return False
        return True

    def _is_live(self, value: object) -> bool:
        """Whether it belongs to the user's program, and is more than data."""
        if id(value) in self._loose or id(value) in self._held:
            return True
        is_named = isinstance(value, type | FunctionType) and not library_name(value)
        return is_named or isinstance(value, ModuleType)

    def _parts(self, value: Any) -> Iterable[Found]:
        if isinstance(value, slice):
            return [self.apply(getattr, value, name) for name in ("start", "stop", "step")]
        if isinstance(value, dict):
            return self.entries(value).values()
        if isinstance(value, set | frozenset):
            return self.items(self.known(tuple, value))
        items: Any = value
        return self.items(items) if isinstance(value, tuple | list) else ()

    def _fixed(self, found: Found) -> Any:
        return self._ask("again", found.answer).value if found.is_hidden else found.value

    def _keep(self, value: object) -> None:
        if id(value) in self._loose and not _is_array(value):
            self._ask("again", self._loose[id(value)])

    def _attempt(self, way: str, function: Callable[..., Any], *operands: Any) -> Found:
        """An error becomes part of the IR, so each call must meet it too."""
        try:
            return self._ask(way, function, *operands)
        except Exception:
            self._ask("call", _failure, function, *operands)
            raise

    def _ask(self, way: str, *operands: Any) -> Found:
        key = way, *(atom_of(o) or (o if type(o) is Answer else _identity(o)) for o in operands)
        if key not in self._asked:
            found: Found = getattr(self, f"_read_{way}")(*operands)
            self._asked[key] = found, operands
            if self.is_complete:
                self._note(way, operands, found)
        return self._asked[key][0]

    # Each way to read.

    def _read_argument(self, *path: int) -> Found:
        return self._add("argument", path, self._callees[path], ("argument", path))

    def _read_variable(self, function: FunctionType, name: str) -> Found:
        value, path = _look_up(function, name), ("variable", self._path(function), name)
        if name in (free := function.__code__.co_freevars):
            return self._add("cell", (self._operand(function), free.index(name)), value, path)
        if name in function.__globals__:
            return self._entry(function.__globals__, name, path)
        self._entry(function.__globals__, name, path)
        return self._entry(function.__builtins__, name, path)

    def _read_module(self, _: object, function: FunctionType, *details: Any) -> Found:
        module = _import(function, *details)
        if sys.modules.get(name := getattr(module, "__name__", "")) is module:
            return self._entry(sys.modules, name, ("module", name))
        return self._read_call(_import, function, *details)

    def _read_code(self, function: FunctionType) -> Found:
        self._held[id(function)] = function
        read = Read("code", (function,), "identity", function.__code__)
        return Found(function, self._append(read, function.__code__, None))

    def _read_call(self, function: Callable[..., Any], *operands: Any) -> Found:
        path = _path_of_call(function, map(self._path, operands))
        owner = operands[0]
        if function is getattr and type(owner) is ModuleType and operands[1] in vars(owner):
            return self._entry(vars(owner), operands[1], path)
        if function is getattr and type(owner) is SimpleNamespace and operands[1] in vars(owner):
            return self._entry(self._ask("namespace", owner).value, operands[1], path, True)
        is_named = type(owner) is dict and type(operands[-1]) is str and operands[-1] in owner
        if function is operator.getitem and is_named:
            return self._entry(owner, operands[1], path, True)
        value, given = _quietly(function, *operands), map(self._operand, operands)
        if not _is_steady(value, _quietly(function, *operands)):
            raise Unsteady
        is_new = function not in (getattr, operator.getitem) or isinstance(operands[1], slice)
        return self._add("call", (function, *given), value, path, is_new)

    def _read_namespace(self, space: SimpleNamespace) -> Found:
        return self._add("namespace", (self._operand(space),), vars(space), self._path(space))

    def _read_items(self, items: list[object]) -> Found:
        read = Read("again", (self._operand(items),), "items", items.copy())
        return Found(items, self._append(read, items, None))

    def _read_again(self, answer: Answer) -> Found:
        value = self.values[answer.position]
        self._paths[answer.position] = "object", id(value)  # another one has a history of its own
        read = Read("again", (answer,), "value" if atom_of(value) else "identity", value)
        return Found(value, self._append(read, value, None))

    def _entry(self, scope: dict[str, Any], name: str, path: Path, is_read: bool = False) -> Found:
        """`is_read` says that the dict is an answer, and not the scope of a function or module."""
        operand = self._operand(scope) if is_read else scope
        if (key := (id(scope), is_read, name)) not in self._entries:
            operands, value = (operand, sys.intern(name)), scope.get(name, ABSENT)
            self._entries[key] = self._add("entry", operands, value, path)
        return self._entries[key]

    def _operand(self, value: object) -> object:
        return self._loose.get(id(value), value)

    def _path(self, value: object) -> Path:
        if id(value) in self._loose:
            return self._paths[self._loose[id(value)].position]
        return atom_of(value) or getattr(value, "__name__", None)

    # The test for each kind of answer.

    def _add(
        self, way: Any, operands: tuple[Any, ...], value: Any, path: Path, is_new: bool = False
    ) -> Found:
        """`is_new` says that each call is likely to give another object."""

        def tested(test: Any, expected: object) -> Answer:
            return self._append(Read(way, operands, test, expected), value, path)

        kind = type_of(value)
        if id(value) in self._loose:
            return Found(value, tested("identity", self._loose[id(value)]))
        if _can_hide(value):
            self.seen[path] = value
            if self._history.changes(path, value):
                self.changed.add(Answer(len(self.made)))
            if self._history.varies(path, value) and len(self.hidden) < _MOST_HIDDEN:
                self.hidden.append(path)
                return Found(value, tested("class", kind), is_hidden=True)
        if kind is range:
            self.seen[path] = value
            if self._history.varies(path, value):
                return self._opened(value[:], tested("class", kind))
        if (atom_of(value) and not _is_array(value)) or kind is BuiltinFunctionType:
            return Found(value, tested("value", value))
        if kind is tuple and _is_plain_data(value):
            self._remember(path, value)
            if not (value and (is_new or self._history.varies(path, value))):
                return Found(value, tested("items", value))
            return self._opened((*value,), tested("class", kind))
        if value is ABSENT or library_name(value):
            return Found(value, tested("identity", value))
        if id(value) in self._held or issubclass(kind, _KNOWN_BY_IDENTITY):
            self._held[id(value)] = value
            return Found(value, tested("identity", value))
        if kind is FunctionType:
            self._loose[id(value)] = tested("function", (value.__code__, value.__globals__))
        else:
            self._loose[id(value)] = tested("class", kind)
        return Found(value, self._loose[id(value)])

    def _opened(self, copy: object, answer: Answer) -> Found:
        """Data that is to be read part by part. Other names may have the original."""
        self._loose[id(copy)] = answer
        return Found(copy, answer)

    def _append(self, read: Read, value: object, path: Path) -> Answer:
        self.made.append(read)
        self.values.append(value)
        self._paths.append(path)
        return Answer(len(self.made) - 1)

    def _remember(self, path: Path, value: Any) -> None:
        self.seen[path] = value
        if type_of(value) is tuple and len(value) <= _MOST_APART:
            for n, item in enumerate(value):
                self._remember(_path_of_call(operator.getitem, (path, atom_of(n))), item)

    # For the disk cache.

    def _note(self, way: str, operands: Sequence[Any], found: Found) -> None:
        numbers = self.prints.numbers
        kept = tuple(Numbered(numbers[id(o)]) if id(o) in numbers else o for o in operands)
        self.is_complete = all(type(o) in (Numbered, Answer) or _is_library(o) for o in kept)
        if found.answer is not None:
            position = found.answer.position
            place = f"{position} {self.made[position].test} {found.answer in self.changed}".encode()
            described = type_of(found.value) if found.is_hidden else found.value
            self.noted.append(Question(way, kept, place + self._digest(described)))

    def _digest(self, value: object) -> bytes:
        try:
            return sha256(self.prints.of(value).encode()).digest()
        except Opaque:
            self.is_complete = False
            return b""


_KNOWN_BY_IDENTITY = (type, ModuleType, enum.Enum, np.ufunc, int, float, complex, str, np.number)


def can_fold(function: object, operands: Iterable[Any]) -> bool:
    """Not if it might read the elements of an array, which compiled code may write first."""

    def holds_array(value: Any) -> bool:
        items = value if issubclass(type_of(value), tuple | list) else ()
        return _is_array(value) or any(map(holds_array, items))

    return any(function is other for other in _SHALLOW) or not any(map(holds_array, operands))


def with_keywords(function: Callable[..., Any], names: Sequence[str], *values: Any) -> Any:
    """The last of `values` go by those names."""
    count = len(values) - len(names)
    return function(*values[:count], **dict(zip(names, values[count:])))


def _look_up(function: Any, name: str) -> object:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    try:
        if name in cells:
            return cells[name].cell_contents
        scope = function.__globals__ if name in function.__globals__ else function.__builtins__
        return scope[name]
    except (KeyError, ValueError):
        raise NameError(name) from None


def _import(function: Any, name: str, wanted: Sequence[str], level: int) -> object:
    return __import__(name, function.__globals__, None, wanted, level)


def _quietly(function: Callable[..., Any], *operands: Any) -> Any:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return function(*operands)


def _failure(function: Callable[..., Any], *operands: Any) -> str:
    try:
        function(*operands)
    except Exception as error:
        return repr(error)
    return ""


def _packed(numbers: Sequence[object]) -> NDArray | None:
    """None unless they are all floats, or all ints."""
    if set(map(type, numbers)) not in ({float}, {int}):
        return None
    array = np.array(numbers)
    array.flags.writeable = False
    return array if array.dtype == type(numbers[0]) else None


def _is_steady(a: Any, b: Any) -> bool:
    if a is b or type_of(a) is not type_of(b):
        return a is b
    if type_of(a) in (tuple, list):
        return len(a) == len(b) and all(map(_is_steady, a, b))
    if _is_array(a):
        return a.__array_interface__ == b.__array_interface__ or a.tobytes() == b.tobytes()
    return atom_of(a) == atom_of(b)


def _identity(value: Any) -> object:
    """Of an operand. Translation makes equal slices over and over."""
    return repr(value) if _is_plain_slice(value) else id(value)


def _is_plain_slice(value: Any) -> bool:
    return type_of(value) is slice and _is_plain_data((value.start, value.stop, value.step))


def _path_of_call(function: object, operands: Iterable[Path]) -> Path:
    return getattr(function, "__name__", None), *operands


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | np.void)


def _is_plain_data(value: Any) -> bool:
    if type_of(value) is tuple:
        return all(map(_is_plain_data, value))
    return is_data(value) and not _is_array(value)


def _is_library(value: Any) -> bool:
    """Whether another process gets its counterpart from a pickle."""
    is_builtin = type_of(value) is BuiltinFunctionType and isinstance(value.__self__, ModuleType)
    return is_builtin or is_data(value) or _is_plain_slice(value)


def _can_hide(value: Any) -> bool:
    kind = type_of(value)
    if kind in (bool, float, complex) or (kind is int and -(2**63) <= value < 2**63):
        return True
    return issubclass(kind, np.generic) and kind is value.dtype.type and is_number(value.dtype)


def _is_fixed_attribute(owner: Any, name: str) -> bool:
    """Of something that translation made, or of a library."""
    kind = type_of(owner)
    if tuple in kind.__mro__ and name in getattr(kind, "_fields", ()):
        return True
    return kind in (np.finfo, np.iinfo, slice, list, dict) or is_data(owner)
