"""A call's arguments, from the words of a command."""

from __future__ import annotations

import ast
import math
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from inspect import BoundArguments, Signature
from typing import Any, cast

import numpy as np

from ...abi import DType
from .mistakes import Mistake

FORMS = """x.npy; data.npz, for its arrays by name; data.npz:x, for one of them; a literal such as
3, 0.5, None or [1,2]; or 200x300:float32, for random data. Each may follow `name=`"""

_RANDOM = re.compile(r"(\d+(?:x\d+)*):([a-z]\w*)")
_FILE = re.compile(r"(.+\.np[yz])(?::(.+))?", re.IGNORECASE | re.DOTALL)


def bind(name: str, signature: Signature, words: Sequence[str]) -> BoundArguments:
    """Words with no name fill, in order, the parameters that the others leave."""
    random = np.random.default_rng(0)
    unnamed: list[Any] = []
    named: list[tuple[str, Any]] = []
    for word in words:
        key, equals, text = word.partition("=")
        if equals and key.isidentifier():
            named.append((key, _single(_value(text, random), text)))
        elif isinstance(value := _value(word, random), dict):
            named += _fitting(cast("dict[str, Any]", value), signature, word)
        else:
            unnamed.append(value)
    values, parameters = dict(named), signature.parameters
    left = [key for key in parameters if key not in values]
    values |= zip(left, unnamed)
    keys = [key for key, _ in named]
    problems = [
        *(f"there is no parameter `{key}`" for key in keys if key not in parameters),
        *(f"`{key}` is given twice" for key in keys if keys.count(key) > 1),
        *["there are too many arguments"] * (len(unnamed) > len(left)),
        *(
            f"`{key}` is missing"
            for key, parameter in parameters.items()
            if values.setdefault(key, parameter.default) is parameter.empty
        ),
    ]
    if problems:
        raise Mistake(f"cannot call {name}({', '.join(parameters)}): {problems[0]}")
    return BoundArguments(signature, cast(Any, {key: values[key] for key in parameters}))


def _fitting(arrays: dict[str, Any], signature: Signature, file: str) -> list[tuple[str, Any]]:
    if not (found := [item for item in arrays.items() if item[0] in signature.parameters]):
        raise Mistake(f"no array in {file} has a parameter's name: {_pick_one(arrays, file)}")
    return found


def _single(value: Any, file: str) -> Any:
    if not isinstance(value, dict):
        return value
    if len(arrays := cast("dict[str, Any]", value)) != 1:
        raise Mistake(f"{file} holds {len(arrays)} arrays: {_pick_one(arrays, file)}")
    return next(iter(arrays.values()))


def _pick_one(arrays: dict[str, Any], file: str) -> str:
    return f"after `{file}:`, name one of {', '.join(arrays)}" if arrays else "it is empty"


def _value(text: str, random: np.random.Generator) -> Any:
    if match := _FILE.fullmatch(text):
        return _read(match[1], match[2])
    if match := _RANDOM.fullmatch(text):
        return _random(tuple(map(int, match[1].split("x"))), _dtype(match[2]), random)
    with suppress(ValueError, SyntaxError, TypeError):
        literal: Any = ast.literal_eval(text)
        if not isinstance(literal, dict | set):
            return np.array(cast(Any, literal)) if isinstance(literal, list) else literal
    with suppress(ValueError):
        return float(text)  # inf and nan
    raise Mistake(f"cannot read the argument {text!r}: give {' '.join(FORMS.split())}")


def _read(file: str, key: str | None) -> Any:
    """An array with no axes is a number that was saved, and is passed as one."""
    try:
        with open(file, "rb") as stream:
            contents: Any = np.load(stream)
            if isinstance(contents, np.ndarray):
                if key is not None:
                    raise Mistake(f"{file} holds one array, which has no name")
                return cast(Any, contents)[()]
            if key is not None and key not in contents:
                raise Mistake(f"{file} has no array `{key}`: {_pick_one(contents, file)}")
            return {k: v[()] for k, v in contents.items()} if key is None else contents[key][()]
    except OSError as error:
        raise Mistake(f"cannot read {file}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        reason = "it is no array of numbers saved by NumPy" if "pickle" in str(error) else error
        raise Mistake(f"cannot read {file}: {reason}") from None


def _dtype(name: str) -> DType:
    if name == "bfloat16":
        return np.dtype(import_module("ml_dtypes").bfloat16)
    dtype: DType | None = np.dtype(name) if name in np.sctypeDict else None
    if dtype is None or dtype.kind not in "biufc":
        raise Mistake(
            f"`{name}` is not the name of a dtype of numbers, such as float32, int64 or bool"
        )
    return dtype


def _random(shape: tuple[int, ...], dtype: DType, random: np.random.Generator) -> Any:
    """Floats are from 0 to 1, and integers from 0 to 99."""
    if dtype.kind in "biu":
        return random.integers(2 if dtype.kind == "b" else 100, size=shape, dtype=dtype)
    if dtype.kind == "c":
        return random.random(2 * math.prod(shape)).view(complex).reshape(shape).astype(dtype)
    return random.random(shape).astype(dtype, copy=False)
