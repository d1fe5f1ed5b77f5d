#!/usr/bin/env python3
"""The Python engine as a program for --worker. It runs under the first python3 on PATH.

`userbench run cpu -m FILE.py:NAME` starts the engine by itself, and does not need this.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.argv[1:] != ["--serve"]:
        sys.exit(__doc__)
    # The engine lies beside this file in an installed tree.
    folder = Path(__file__).resolve().parent
    sys.path[0:1] = [str(folder / "python"), str(folder.parent / "harness/engines/python")]
    from userbench_engine.serving import serve

    serve()
