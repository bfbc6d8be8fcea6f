"""Which GPU a function is compiled for, and which one it runs on."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from ..abi import Offload, Signature
from ..dialects.signature import DEVICE, text_of
from ..errors import DeviceError
from ..lowering.stage import ops_in
from ..runtime.devices import device_named
from ..target import GPUS, Gpu, Placement
from .contracts import homes_of, parameter_leaves
from .options import Options


def placement_of(module: ModuleOp, signature: Signature, options: Options) -> Placement:
    """Raises `DeviceError` if the code needs a GPU, there is none, and `arch` names none."""
    homes = homes_of(parameter_leaves(signature))
    home = next(filter(None, homes), None)
    device = options.device or ("cuda" if home or options.wants_gpu else "cpu")
    device = home if home and device == "cuda" else device
    if options.arch in GPUS:
        gpu = GPUS[options.arch]
    else:
        gpu = _gpu_of([name for name in (home, device, *_named_in(module)) if name])
    return Placement(device, gpu, homes if home else ())


def _named_in(module: ModuleOp) -> list[str]:
    """The devices that a module which has kernels left to compile asks for."""
    names: list[str | None] = []
    for op in ops_in(module):
        if op.name in ("tr_place.on", "tr_place.launch"):
            names.append(getattr(op, "device", None))
        elif op.name == "gpu.func":
            names.append(text_of(module, DEVICE))
    return list(filter(None, names))


def _gpu_of(devices: Sequence[str]) -> Gpu | None:
    if named := [name for name in devices if name not in ("cpu", "auto")]:
        return Gpu.named(device_named(named[0]).properties.arch)
    try:
        return _gpu_of(["cuda"]) if "auto" in devices else None
    except DeviceError:
        return None


def offload_for(module: ModuleOp, placement: Placement) -> Offload | None:
    """Of a lowered module. A GPU that the caller chose stands in for the one that it names."""
    if (named := text_of(module, DEVICE)) is None:
        return None
    from ..lowering.host.kernels import offload_of

    chosen = next(filter(None, placement.homes), placement.device)
    vague = chosen in ("cpu", "auto") or (chosen == "cuda" and named != "sim")
    return offload_of(module, named if vague else chosen)
