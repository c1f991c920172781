"""The two lines at the top of each public call, which send it to PyTorch's operators or JAX's primitives.

With those lines, this is all of lanesort that `torch.compile` reads. Where a function has the attribute
`_torchdynamo_inline`, its front end, Dynamo, reads that in the function's place.
"""

from __future__ import annotations

from lanesort import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def is_traced(a: object, b: object = None, c: object = None, d: object = None) -> bool:
    """Whether a call with these arrays goes through a framework."""
    return _core.is_traced(a, b, c, d)


def trace(name: str, arguments: dict[str, Any]) -> Any:
    import lanesort._traced

    return lanesort._traced.trace(name, arguments)


def always(a: object, b: object = None, c: object = None, d: object = None) -> bool:
    import lanesort._dynamo  # noqa: F401

    return True


def trace_in_dynamo(name: str, arguments: dict[str, Any]) -> Any:
    """A call that takes another library's arrays cannot be part of a graph, and runs between two."""
    import torch

    from lanesort._dynamo import between_graphs, in_graph

    items = leaves(list(arguments.values()))
    fit = (torch.Tensor, torch.dtype, torch.device, int, float, str)
    has_tensor = any(isinstance(each, torch.Tensor) for each in items)
    if has_tensor and all(each is None or isinstance(each, fit) for each in items):
        return in_graph(name, **arguments)
    return between_graphs(name, arguments)


def leaves(items: Any) -> list[Any]:
    found = []
    for each in items:
        found += leaves(each) if isinstance(each, (list, tuple)) else [each]
    return found


def show_to_dynamo(call: Any) -> None:
    """Spares Dynamo the call's `locals()`, which older versions of it cannot read."""
    name, defaults = call.__name__, call.__kwdefaults__
    positional = call.__code__.co_varnames[: call.__code__.co_argcount]
    result = call.__globals__.get(call.__annotations__["return"])  # A named tuple, or None.

    def replacement(*arguments: Any, **options: Any) -> Any:
        if len(arguments) != len(positional) or any(option not in defaults for option in options):
            raise TypeError(f"{name} takes {positional} by position, and {tuple(defaults)} by name")
        given = {key: arguments[i] for i, key in enumerate(positional)}
        results = trace_in_dynamo(name, {**given, **defaults, **options})
        return results if result is None else result(*results)

    call._torchdynamo_inline = replacement


is_traced._torchdynamo_inline = always  # type: ignore[attr-defined]
trace._torchdynamo_inline = trace_in_dynamo  # type: ignore[attr-defined]
