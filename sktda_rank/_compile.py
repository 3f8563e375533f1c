"""The one way in which kernels are compiled. Importing this module imports numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on first use, without the GIL, and cache it on disk."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "_nrt": True,
        "no_cfunc_wrapper": True,
    }
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the user's cache folder can be written.
        return cast(Function, njit(**options)(function))


def inlined(function: Function) -> Function:
    """Compile a function into each kernel that calls it. It cannot allocate or return arrays.

    That spares the atomic reference counts on its arguments, which dominate a short call.
    """
    options = {"error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, register_jitable(**options)(function))
