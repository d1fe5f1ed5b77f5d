"""userbench's Python engine, which runs a model in its owner's environment with their PyTorch.

It loads the model, times its steps and records their events. userbench does everything else.
"""

from typing import Any

# A request, a reply or a part of one. docs/protocol.md describes them.
Message = dict[str, Any]
