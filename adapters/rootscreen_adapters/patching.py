"""Patching of a host's own classes to accept `method=`.

Only the constructor is replaced, on the class itself, so that the patch also applies to names
imported earlier and to the host's internal uses. If a method is selected, the new object becomes
an instance of the adapter class. Otherwise it is an unmodified instance of the host's class.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

type DefaultMethods = dict[object, str | None]
"""The default method of each active registration, by token, the most recent last."""

# The original constructor and the active registrations of each patched class.
_patches: dict[type, tuple[Any, DefaultMethods]] = {}


def patch_host_classes(adapters: list[type], default_method: str | None) -> Callable[[], None]:
    """Patch the host class of each adapter, which is its last base class.

    Returns
    -------
    callable
        Ends this registration. A constructor is restored when its last registration ends.
    """
    token = object()
    hosts: list[Any] = [adapter.__bases__[-1] for adapter in adapters]
    for host, adapter in zip(hosts, adapters, strict=True):
        if host not in _patches:
            _patches[host] = host.__init__, {}
            host.__init__ = _wrap_constructor(host, adapter, *_patches[host])
        _patches[host][1][token] = default_method

    def undo_patches() -> None:
        for host in hosts:
            original_init, default_methods = _patches[host]
            del default_methods[token]
            if not default_methods:
                host.__init__ = original_init
                del _patches[host]

    return undo_patches


def _wrap_constructor(
    host: type, adapter: Any, original_init: Any, default_methods: DefaultMethods
) -> Any:
    @wraps(original_init)
    def initialise_model(self: Any, *args: Any, **kwargs: Any) -> None:
        if type(self) is host:  # Subclasses of the host implement their own searches.
            method = kwargs.pop("method", None)
            if method is None:
                method = next(reversed(default_methods.values()), None)
            if method is not None:
                self.__class__ = adapter
                adapter.__init__(self, *args, method=method, **kwargs)
                return
        original_init(self, *args, **kwargs)

    return initialise_model
