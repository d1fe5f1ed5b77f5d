"""Holds back Python's full garbage collections while a process imports and loads.

The imports make about a million objects that stay alive, and going over them again and again takes
up to a third of the time to load a model.
"""

import atexit
import gc

USUAL_THRESHOLD = gc.get_threshold()[2]
NEVER = 1 << 30


def postpone_full_collections() -> None:
    gc.set_threshold(*gc.get_threshold()[:2], NEVER)
    # Python would otherwise go over all those objects several more times as it exits.
    atexit.register(gc.freeze)


def resume_full_collections() -> None:
    """Steps then meet the collector as in the user's own program, which may have set it up."""
    *young, full = gc.get_threshold()
    if full == NEVER:
        gc.collect()
        gc.set_threshold(young[0], young[1], USUAL_THRESHOLD)
