#!/usr/bin/env python3
"""Does what `userbench export-model` does, in the current Python environment and with no build."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "harness/engines/python"))
    from userbench_engine.garbage import postpone_full_collections

    postpone_full_collections()
    from userbench_engine.export_command import export

    export(sys.argv[1:], "export_model.py")
