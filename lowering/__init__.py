"""From one level of the IR to the next, and on to LLVM text."""
