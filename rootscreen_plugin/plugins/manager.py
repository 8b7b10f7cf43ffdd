"""Loading of plugins and calling of their hooks, with a failing plugin isolated from the rest."""

from collections.abc import Callable, Collection
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from rootscreen_plugin.core.messages import emit_warning, format_list
from rootscreen_plugin.plugins import builtin, hookspecs


def call_hook[Result](
    hook_name: str,
    validate: Callable[[Any], Result],
    user_errors: tuple[type[Exception], ...] = (),
    **arguments: Any,
) -> Result:
    """Call a hook, skipping with a warning each plugin that makes the call fail.

    One exception aborts pluggy's whole call. The plugins are then enabled one at a time, in order
    of priority, and the call is repeated to identify those that fail.

    Parameters
    ----------
    hook_name : str
    validate : callable
        Converts pluggy's return value to the result, and raises an exception if it is invalid.
    user_errors : tuple of exception types
        Exceptions that are propagated, because they indicate bad input and not a broken plugin.
    **arguments
        The arguments of the hook.
    """
    plugins = load_plugins()

    def call_plugins(names: Collection[str]) -> Result:
        manager = _create_manager({name: plugins[name] for name in plugins if name in names})
        return validate(getattr(manager.hook, hook_name)(**arguments))

    try:
        return call_plugins(plugins)
    except user_errors:
        raise
    except Exception:  # A plugin can raise anything, and the others must still work.
        enabled_names = [builtin.__name__]
    result = call_plugins(enabled_names)
    for name in _list_plugins_by_priority(hook_name):
        try:
            result = call_plugins([*enabled_names, name])
            enabled_names.append(name)
        except user_errors:
            raise
        except Exception as error:
            warn_broken_plugin(name, error)
    return result


def warn_broken_plugin(name: str, error: Exception) -> None:
    """Warn that the plugin `name` raised `error` and was skipped."""
    emit_warning(f"The plugin {name!r} is broken and was skipped: {type(error).__name__}: {error}")


@cache
def load_plugins() -> dict[str, object]:
    """Return the built-in plugin and every valid entry point, by name."""
    plugins: dict[str, object] = {builtin.__name__: builtin}
    for entry in entry_points(group=hookspecs.PROJECT_NAME):
        try:
            candidates = {**plugins, entry.name: plugins.get(entry.name) or entry.load()}
            manager = _create_manager(candidates)  # Registration validates the hook signatures.
            _warn_unknown_hooks(manager, entry.name)
            plugins = candidates
        except Exception as error:
            warn_broken_plugin(entry.name, error)
    return plugins


def _warn_unknown_hooks(manager: pluggy.PluginManager, plugin_name: str) -> None:
    """Warn of a plugin's hooks that have no specification, unless it marks them as optional."""
    hooks = vars(manager.hook)
    unknown_names = [
        name
        for name, hook in hooks.items()
        if not hook.has_spec()
        and any(i.plugin_name == plugin_name and not i.optionalhook for i in hook.get_hookimpls())
    ]
    if unknown_names:
        valid_names = format_list(name for name, hook in hooks.items() if hook.has_spec())
        emit_warning(
            f"The plugin {plugin_name!r} implements unknown hooks, which are never called: "
            f"{format_list(unknown_names)}. Valid hooks: {valid_names}."
        )


def _list_plugins_by_priority(hook_name: str) -> list[str]:
    """Return a hook's plugins in pluggy's call order, except that wrappers come last."""
    implementations = getattr(_create_manager(load_plugins()).hook, hook_name).get_hookimpls()
    ordered = sorted(implementations, key=lambda impl: not (impl.wrapper or impl.hookwrapper))
    return list(dict.fromkeys(impl.plugin_name for impl in reversed(ordered)))


def _create_manager(plugins: dict[str, object]) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT_NAME)
    manager.add_hookspecs(hookspecs)
    for name, plugin in plugins.items():
        manager.register(plugin, name)
    return manager
