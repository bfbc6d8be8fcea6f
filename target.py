"""The processor that code is compiled for."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: frozenset[str]
    """As LLVM names them, such as `avx2`."""
    vector_bytes: int
    vector_registers: int
    has_fma: bool
    has_masks: bool
    """Masked loads and stores are single instructions, for elements of 32 and 64 bits at least."""
    has_fast_gather: bool
    """A gather instruction beats loading lane by lane."""
    caches: tuple[int, int, int]
    """Bytes of L1 data and L2 cache for each core, and of the last level in all."""
    threads: int
