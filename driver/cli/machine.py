"""`treadle devices` and `treadle cache`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from ...errors import DeviceError
from ...runtime import store
from ...runtime.devices import device_named
from ...target import Target


def devices(_: argparse.Namespace) -> None:
    for name, text in _devices():
        print(f"{name:8}{text}")


def _devices() -> Iterator[tuple[str, str]]:
    cpu = Target.named("host")
    caches = ", ".join(f"{size >> 10:,}" for size in cpu.caches)
    vectors = f"{8 * cpu.vector_bytes}-bit vectors"
    yield "cpu", f"{cpu.cpu} ({cpu.machine}): {cpu.threads} threads, {vectors}, {caches} KiB caches"
    yield "sim", f"the simulator, which runs PTX for up to {device_named('sim').properties.arch}"
    from ...runtime.devices.cuda import gpu_count

    try:
        names = [f"cuda:{number}" for number in range(gpu_count())]
    except DeviceError as error:
        yield "cuda", f"missing: {error}"
        return
    for name in names:
        try:
            gpu = device_named(name).properties
        except DeviceError as error:
            yield name, f"unusable: {error}"
        else:
            sizes = f"{gpu.processors} multiprocessors, {gpu.memory_bytes / 2**30:.0f} GiB"
            yield name, f"{gpu.model} ({gpu.arch}): {sizes}"


def declare_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    parser.add_argument("--tunings", action="store_true", help="clear tuning results too")


def cache(command: argparse.Namespace) -> None:
    print(store.cache_folder())
    for section, title in store.SECTIONS.items():
        cleared = command.action == "clear" and (section == store.CODE or command.tunings)
        sizes = store.clear(section) if cleared else store.sizes(section)
        amount = f"{len(sizes)} entr{'y' if len(sizes) == 1 else 'ies'}, {sum(sizes) / 1e6:.1f} MB"
        print(f"  {title}: {'removed ' * cleared}{amount}")
