"""userbench's Python engine, which runs a model in its owner's environment with their PyTorch.

It loads the model, times its steps and records their events. userbench does everything else.
"""

import os
from typing import Any

# Importing PyTorch may bind this thread to one of them.
CPUS_AT_START = os.sched_getaffinity(0)

# A request, a reply or a part of one. docs/protocol.md describes them.
Message = dict[str, Any]
# A handler returns this very object when it has nothing to send.
NO_REPLY: Message = {}
