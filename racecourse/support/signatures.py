"""The parameters of users' functions and classes."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what is imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
