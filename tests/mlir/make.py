"""Prints each source here again through a real `mlir-opt`, in its custom and its generic syntax.

python make.py /path/to/mlir-opt     # the fixtures are from version 21, of conda-forge's `mlir`
"""

import subprocess
import sys
from pathlib import Path

FORMS = {
    "custom": ["--mlir-print-debuginfo"],
    "generic": ["--mlir-print-op-generic"],
}
LOWERED = {
    "bufferized": [
        "--convert-elementwise-to-linalg",
        "--one-shot-bufferize=bufferize-function-boundaries copy-before-write",
        "--convert-linalg-to-affine-loops",
        "--affine-loop-tile=tile-size=4",
    ],
}

if __name__ == "__main__":
    here = Path(__file__).parent
    for name, forms in (("loops", FORMS), ("linalg", FORMS | LOWERED)):
        for form, flags in forms.items():
            command = [sys.argv[1], f"{name}.mlir", *flags, "-o", f"{name}.{form}.mlir"]
            subprocess.run(command, cwd=here, check=True)
