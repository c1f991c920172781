"""What `torch.compile` makes of a call. Dynamo imports this module, for real, when it first reads one."""

from typing import Any

import torch

from lanesort._libraries import TORCH, hide_from_dynamo
from lanesort._traced import call_public, run


def in_graph(name: str, **arguments: Any) -> Any:
    """Dynamo does not look inside. The compiler's next stage runs it, and records the operators."""
    return run(TORCH.framework(), name, arguments)


torch.compiler.allow_in_graph(in_graph)
between_graphs = torch.compiler.disable(call_public)
TORCH.framework()  # The operators are registered before any of the compiler's modes is active.
hide_from_dynamo()
