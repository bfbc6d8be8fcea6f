"""Runs PTX text with no GPU, one NumPy lane a thread, and finds its faults.

memory = Memory()
address = memory.allocate(x.nbytes)
memory.write(address, x)
report = launch(Module(ptx).kernel("scale"), grid, block, 0, [address, 2.0], memory)
"""

from .arrays import simulate
from .counters import Report, Traffic
from .interpreter import launch
from .memory import Memory
from .module import Module
from .program import Kernel

__all__ = ["Kernel", "Memory", "Module", "Report", "Traffic", "launch", "simulate"]
