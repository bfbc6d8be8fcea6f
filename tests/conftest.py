import os

os.environ.setdefault("TREADLE_VERIFY", "1")  # verify the IR after every pass
