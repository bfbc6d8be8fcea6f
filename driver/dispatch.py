"""What jitted functions, loaded functions and kernels share: the way from a call to native code.

f(a, b)     -> native link -> native link -> ...      almost every call ends here
               -> bind keywords and defaults, and try the links again
               -> borrow other libraries' arrays, and try the links again
               -> find or compile the variant, add a link for it, and call that
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..abi import Array
from ..runtime.arguments import Leaf, exact_kind_of, kind_of
from ..runtime.devices.foreign import is_foreign
from ..runtime.guards import LARGE, is_large
from ..runtime.link import Link
from ..stack import compiling

if TYPE_CHECKING:
    from .explain import Explanation
    from .explain.values import Size
    from .runners import Runner
    from .variants import Variant


class Dispatcher(Link):
    def __init__(self, name: str, parameters: Signature, device: str | None = None) -> None:
        self._bound, self._device = Link(self._miss), device
        super().__init__(binder_of(name, parameters, then=self._bound))
        self.__name__ = self.__qualname__ = name
        self.__signature__ = parameters
        self._names = tuple(parameters.parameters)
        # Native links take every parameter by position, which a caller may not be allowed to.
        kinds = [parameter.kind for parameter in parameters.parameters.values()]
        positional = all(kind <= Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
        self._chains = (self, self._bound) if positional else (self._bound,)
        self._linked: set[object] = set()

    def _variant(self, arguments: Sequence[Any]) -> Variant:
        """The one for these arguments, of which there is one for each parameter."""
        raise NotImplementedError

    def _is_picky(self, variant: Variant) -> bool:
        return variant.calls.picky

    def _is_final(self, variant: Variant) -> bool:
        """Whether it may have a link, after which such calls never come back to Python."""
        return not variant.provisional

    @cached_property
    def _bind(self) -> Callable[..., tuple[Any, ...]]:
        return binder_of(self.__qualname__, self.__signature__)

    def runner(self) -> Runner:
        """Calls that share memory, which the runner owns."""
        from .runners import Runner

        return Runner(self)

    def _miss(self, *arguments: Any) -> Any:
        return (
            self._borrowing(self._bound, arguments)
            if any(map(is_foreign, arguments))
            else self._serve(*arguments)
        )

    def _borrowing(self, use: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        from ..runtime.devices.residents import with_ndarrays

        return with_ndarrays(use, self._device, self._names, arguments)

    def _serve(self, *arguments: Any) -> Any:
        return self._link(arguments)(*arguments)

    @compiling
    def _link(self, arguments: Sequence[Any]) -> Link:
        """A way straight to the variant for these arguments, which later calls will also find."""
        variant = self._variant(arguments)
        executable, picky = variant.executable, self._is_picky(variant)
        everything = (*arguments, *variant.source.captures)
        executable.attach(direct := Link(executable.refuse), everything, picky=picky)
        link = variant, executable.classes(everything)
        if link not in self._linked and self._is_final(variant):
            self._linked.add(link)
            for chain in self._chains:
                executable.attach(chain, everything, picky=picky)
        return direct


class Compiler(Dispatcher):
    """A dispatcher that makes its own variants."""

    def _converted(self, arguments: Sequence[Any]) -> Sequence[Any]:
        """The arguments, with numbers in the types that the function declares, if it does."""
        return arguments

    def compile(self, /, *args: Any, **kwargs: Any) -> Kernel:
        """The variant for such arguments. Nothing runs on them: the tuner works on copies."""
        arguments = self._bind(*args, **kwargs)
        if any(map(is_foreign, arguments)):
            return self._borrowing(self._compiled, arguments)
        return self._compiled(*arguments)

    @compiling
    def _compiled(self, *arguments: Any) -> Kernel:
        variant = self._variant(arguments)
        sizes = [_size_of(leaf) for leaf in variant.source.leaves(arguments)]
        return Kernel(self.__name__, self.__signature__, variant, sizes, self._converted)


def _size_of(leaf: Leaf) -> Size:
    if isinstance(leaf.kind, Array):
        return leaf.value.shape
    return int(leaf.value) if leaf.kind.dtype.kind in "biu" else None


class Kernel(Dispatcher):
    """One variant of a function. It takes the calls for which its code is right."""

    def __init__(
        self,
        name: str,
        parameters: Signature,
        variant: Variant,
        sizes: Sequence[Size],
        convert: Callable[[Sequence[Any]], Sequence[Any]] = tuple,
    ) -> None:
        super().__init__(name, parameters)
        self.variant, self.sizes, self._convert = variant, sizes, convert

    def __repr__(self) -> str:
        from ..dialects.signature import format_signature

        return f"<treadle kernel {self.__name__}{format_signature(self.variant.source.signature)}>"

    @property
    @compiling
    def schedule(self) -> Any:
        """The `treadle.Schedule` that was applied."""
        return self.variant.schedule

    @compiling
    def ir(self, stage: str) -> str:
        """Text for `xdsl-opt` or `treadle.load`, at one stage of the pipeline.

        They are `array`, `loop`, `scheduled`, `placed`, `gpu` and `llvm`.
        """
        return self.variant.ir(stage)

    @compiling
    def code(self, kind: str) -> str:
        """`llvm` for the text that LLVM is given, `asm` for what it makes of that, or `ptx`."""
        return self.variant.code(kind)

    @compiling
    def explain(self) -> Explanation:
        """What was done to each loop and why not more, then what a call of its sizes costs."""
        from .explain import explain

        return explain(self.variant, self.sizes)

    @compiling
    def export(self, path: str | os.PathLike[str], *, name: str | None = None) -> Path:
        """Writes an object file or a shared library, and returns the path of its C header."""
        from .export import export

        return export(self.variant, Path(path), name)

    def _serve(self, *arguments: Any) -> Any:
        converted = self._convert(arguments)
        given, wanted = (list(map(kind_of, self._names, each)) for each in (arguments, converted))
        return super()._serve(*arguments) if given == wanted else self(*converted)

    def _is_picky(self, variant: Variant) -> bool:
        return False

    def _is_final(self, variant: Variant) -> bool:
        return True

    def _variant(self, arguments: Sequence[Any]) -> Variant:
        from .variants import require

        source = self.variant.source
        for (name, wanted), value in zip(source.signature.parameters, arguments):
            kind = kind_of(name, value)
            if wanted not in {kind, exact_kind_of(name, value)}:  # `==` equates a dtype and None
                from ..dialects.signature import format_kind

                raise TypeError(
                    f"for this code of `{self.__name__}`, argument `{name}` must be "
                    f"{format_kind(wanted)}, not {format_kind(kind)}"
                )
        leaves, calls = source.leaves(arguments), self.variant.calls
        require(self.__name__, leaves, calls.facts)
        if calls.large not in (None, is_large(leaves)):
            size = f"{'at least' if calls.large else 'under'} {LARGE} elements"
            raise ValueError(f"for this code of `{self.__name__}`, the arrays must have {size}")
        return self.variant


def binder_of(
    name: str, signature: Signature, then: Callable[..., Any] | None = None
) -> Callable[..., Any]:
    """A function with these parameters that returns their values, or else passes them to `then`.

    So Python does the binding.
    """
    parameters = list(signature.parameters.values())
    bare = Signature([p.replace(annotation=p.empty, default=p.empty) for p in parameters])
    values = "".join(f"{p.name}, " for p in parameters)
    callee = "" if then is None else "_" * len(values) + "then"  # longer than any parameter's name
    text = f"lambda {str(bare)[1:-1]}: {callee}({values})"
    binder = eval(compile(text, f"<arguments of {name}>", "eval"), {callee: then})
    defaults = [p for p in parameters if p.default is not p.empty]
    binder.__defaults__ = tuple(p.default for p in defaults if p.kind != p.KEYWORD_ONLY)
    binder.__kwdefaults__ = {p.name: p.default for p in defaults if p.kind == p.KEYWORD_ONLY}
    binder.__qualname__ = name
    return binder
