import gc
import os

import treadle.dialects  # noqa: F401  (xDSL is quicker if this comes first)

os.environ.setdefault("TREADLE_VERIFY", "1")  # verify the IR after every pass
gc.set_threshold(50_000)  # IR is made in bulk, and most of it lives until the code is made
