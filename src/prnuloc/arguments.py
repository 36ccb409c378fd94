"""Checking the arguments of public functions against their annotations."""

import inspect
import os
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from prnuloc.errors import SettingsError
from prnuloc.files import as_path, printable

Function = TypeVar("Function", bound=Callable[..., Any])

_KINDS: dict[Any, tuple[Any, str]] = {
    NoneType: (NoneType, "None"),
    bool: (Integral | np.bool_, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    os.PathLike: (os.PathLike, "a path"),
    tuple: (tuple | list, "a tuple"),
    np.ndarray: (np.ndarray, "a NumPy array"),
    Callable: (Callable, "a function"),
}
"""What an annotation admits, and its name in a message."""


def checks_arguments(*besides: str) -> Callable[[Function], Function]:
    """Make a function raise `SettingsError` for an argument of the wrong type, before it does any work.

    `besides` names the parameters that the function checks itself, to raise errors of their own kind.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)

        @wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name, value in signature.bind(*arguments, **options).arguments.items():
                hint = signature.parameters[name].annotation
                if name not in besides and hint is not signature.empty and not _fits(value, hint):
                    raise SettingsError(f"{name} takes {_describe(hint)}, not {printable(f'{value!r:.60}')}")
            return function(*arguments, **options)

        return cast(Function, checked)

    return decorate


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        if os.PathLike[str] in parts and isinstance(value, str | os.PathLike):
            as_path(value, "a file's name")  # Raises if no file can be called so.
            return True
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind is Iterable and isinstance(value, list | tuple | set | str | bytes):  # Others may run only once.
        return not isinstance(value, str | bytes) and all(_fits(item, parts[0]) for item in value)
    return kind is Any or isinstance(value, _KINDS[kind][0] if kind in _KINDS else kind)


def _describe(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        is_path = os.PathLike[str] in parts
        return " or ".join(_describe(part) for part in parts if not (is_path and part is str))
    if kind is Literal:
        return f"one of {', '.join(parts)}"
    if kind is Iterable:
        return f"a list of which each is {_describe(parts[0])}"
    return _KINDS[kind][1] if kind in _KINDS else f"a {kind.__name__}"
