"""What users call: `jit`, `load`, and the pipeline behind them."""
