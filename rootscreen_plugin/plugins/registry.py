"""The methods, hosts and converters that plugins provide, and the patching of hosts."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain

from rootscreen_plugin.core.graph import MarkedGraph
from rootscreen_plugin.core.knowledge import Knowledge
from rootscreen_plugin.core.messages import build_missing_extra_error, check_choice
from rootscreen_plugin.plugins import builtin
from rootscreen_plugin.plugins.hookspecs import Host
from rootscreen_plugin.plugins.manager import call_hook, warn_broken_plugin
from rootscreen_plugin.search.problem import Method


@cache
def get_methods() -> dict[str, Method]:
    """Return every available method by name."""
    built_in = {method.name: method for method in builtin.rootscreen_methods()}
    # The built-in methods are listed first in messages, and no wrapper can replace them.
    return built_in | call_hook("rootscreen_methods", partial(_index_by_name, Method)) | built_in


def get_method(name: str) -> Method:
    """Return the method `name`, or raise a ValueError that lists the valid names."""
    check_choice("method", name, get_methods())
    return get_methods()[name]


@cache
def get_hosts() -> dict[str, Host]:
    """Return every host that a plugin adapts, installed or not, by name."""
    return call_hook("rootscreen_hosts", partial(_index_by_name, Host))


def register_estimator_class(estimator_class: type) -> None:
    """Make the tools of each imported host accept `estimator_class`. No host is imported here."""
    for host in get_hosts().values():
        if host.register_estimator is not None and sys.modules.get(host.package):
            try:
                host.register_estimator(estimator_class)
            except Exception as error:
                warn_broken_plugin(host.name, error)


def convert_foreign_knowledge(knowledge: object, names: list[str]) -> Knowledge | None:
    """Call the hook `rootscreen_knowledge`. Return None if no plugin handles the type."""
    validate = partial(_validate_optional, Knowledge)
    return call_hook(
        "rootscreen_knowledge", validate, (ValueError,), knowledge=knowledge, names=names
    )


def convert_foreign_graph(graph: object) -> MarkedGraph | None:
    """Call the hook `rootscreen_graph`. Return None if no plugin handles the type."""
    validate = partial(_validate_optional, MarkedGraph)
    return call_hook("rootscreen_graph", validate, (ValueError,), graph=graph)


def _validate_optional[Result](expected_type: type[Result], result: object) -> Result | None:
    if result is None or isinstance(result, expected_type):
        return result
    raise TypeError(f"{result!r} is not a {expected_type.__name__}")


def _index_by_name[Item: (Method, Host)](
    expected_type: type[Item], hook_results: Iterable[Iterable[object]]
) -> dict[str, Item]:
    items: dict[str, Item] = {}
    for item in chain.from_iterable(hook_results):
        if not isinstance(item, expected_type):
            raise TypeError(f"{item!r} is not a {expected_type.__name__}")
        if item.name in items:
            raise ValueError(f"the name {item.name!r} is already registered")
        items[item.name] = item
    return items


class Registration(ExitStack):
    """The patches of one `register` call. They last until `undo()` or the end of a `with` block."""

    def undo(self) -> None:
        """Remove the patches."""
        self.close()


_active_registrations: list[Registration] = []


def register(default: str | None = None, *, only: str | list[str] | None = None) -> Registration:
    """Patch the DirectLiNGAM classes of the installed hosts to accept `method=`.

    Parameters
    ----------
    default : str, optional
        The method for calls without `method=`, including those that the host makes internally.
        If None, such calls are unchanged. It applies to this process only, not to workers.
    only : str or list of str, optional
        The hosts to patch, by the names of their extras. By default, all that are installed.

    Returns
    -------
    Registration
        A context manager, with a method `undo`, that removes the patches.

    Raises
    ------
    ImportError
        If a host in `only` is not installed, or if no host is.
    """
    if default is not None:
        get_method(default)
    hosts = get_hosts()
    requested_names = [only] if isinstance(only, str) else only
    for name in requested_names or ():
        check_choice("host", name, hosts)
        if not find_spec(hosts[name].package):
            raise build_missing_extra_error(name)
    names = requested_names or [name for name, host in hosts.items() if find_spec(host.package)]
    if not names:
        raise build_missing_extra_error(*hosts)
    registration = Registration()
    _active_registrations.append(registration)
    registration.callback(_active_registrations.remove, registration)
    for name in names:
        try:
            registration.callback(hosts[name].install(default))
        except Exception as error:
            warn_broken_plugin(name, error)
    return registration


def unregister() -> None:
    """Undo every active `register` call."""
    while _active_registrations:
        _active_registrations[-1].undo()
