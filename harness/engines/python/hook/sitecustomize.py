"""Python imports this as any process of a measured command starts, as it leads PYTHONPATH."""

import importlib
import os
import sys


def start() -> None:
    folder = os.path.dirname(__file__)  # noqa: PTH120
    sys.path[:] = [other for other in sys.path if other != folder]
    if sys.version_info >= (3, 10):  # noqa: UP036
        sys.path.insert(0, os.path.dirname(folder))  # noqa: PTH120
        from userbench_engine.script_start import watch_for_pytorch

        del sys.path[0]
        watch_for_pytorch()

    # The system or the environment may have a module of this name too, which must still run.
    own = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = own


start()
