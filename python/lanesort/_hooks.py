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

    def is_fit(value: Any, *kinds: Any) -> bool:
        return all(each is None or isinstance(each, kinds) for each in leaves([value]))

    fits = True
    for i, (key, value) in enumerate(arguments.items()):
        if i == 0 or key in ("values", "out"):  # The results are of these arrays' library.
            fits = fits and is_fit(value, torch.Tensor) and (i > 0 or len(leaves([value])) > 0)
        elif key in ("k", "kth", "size", "axis"):
            fits = fits and is_fit(value, int)
        else:
            fits = fits and is_fit(value, torch.Tensor, torch.dtype, torch.device, int, float, str)
    return in_graph(name, **arguments) if fits else between_graphs(name, arguments)


def leaves(items: Any) -> list[Any]:
    found = []
    for each in items:
        found += leaves(each) if isinstance(each, (list, tuple)) else [each]
    return found


def show_to_dynamo(call: Any) -> None:
    """Spares Dynamo the call's `locals()`, which older versions of it cannot read."""
    name, defaults = call.__name__, call.__kwdefaults__
    positional = call.__code__.co_varnames[: call.__code__.co_argcount]
    declared = call.__globals__.get(call.__annotations__["return"])  # A named tuple, or None.
    with_indices = call.__globals__["Sorted"]

    def replacement(*arguments: Any, **options: Any) -> Any:
        if len(arguments) != len(positional) or any(option not in defaults for option in options):
            raise TypeError(f"{name} takes {positional} by position, and {tuple(defaults)} by name")
        given = {key: arguments[i] for i, key in enumerate(positional)}
        results = trace_in_dynamo(name, {**given, **defaults, **options})
        kind = with_indices if options.get("return_indices") else declared
        return results if kind is None else kind(*results)

    call._torchdynamo_inline = replacement


is_traced._torchdynamo_inline = always  # type: ignore[attr-defined]
trace._torchdynamo_inline = trace_in_dynamo  # type: ignore[attr-defined]
