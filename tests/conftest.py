import gc
import os
import tempfile

import treadle.dialects  # noqa: F401  (xDSL is quicker if this comes first)

os.environ.setdefault("TREADLE_VERIFY", "1")  # verify the IR after every pass
FOLDER = tempfile.TemporaryDirectory(prefix="treadle-tests-")
os.environ["TREADLE_CACHE_DIR"] = FOLDER.name
os.environ["TREADLE_CACHE_MB"] = "0"  # tests of the disk cache turn it on, in folders of their own
gc.set_threshold(50_000)  # IR is made in bulk, and most of it lives until the code is made
