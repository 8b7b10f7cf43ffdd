"""Plugin discovery, hook order, and the isolation of broken plugins."""

import sys

import numpy as np
import pytest

from helpers.datasets import CHAIN_EDGES, METHODS, get_edge_set, make_chain, run_python
from rootscreen_plugin import RootScreenLiNGAM, RootScreenWarning, evaluate
from rootscreen_plugin.plugins import builtin, manager, registry


@pytest.fixture
def install_plugins(tmp_path, monkeypatch):
    """Install plugins from their sources, in the order given, for one test."""
    modules = []

    def clear_caches():
        for cached in manager.load_plugins, registry.get_methods, registry.get_hosts:
            cached.cache_clear()

    def write_plugins(**sources):
        modules.extend(sources)
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(f"from rootscreen_plugin import *\n{source}\n")
        dist_info = tmp_path / "plugins-1.dist-info"
        dist_info.mkdir()
        (dist_info / "METADATA").write_text("Name: plugins\nVersion: 1\n")
        entries = "".join(f"{name} = {name}\n" for name in sources)
        (dist_info / "entry_points.txt").write_text(f"[rootscreen]\n{entries}")
        monkeypatch.syspath_prepend(tmp_path)
        clear_caches()

    yield write_plugins
    clear_caches()
    for name in modules:
        sys.modules.pop(name, None)


def make_plugin_source(name, options=""):
    return f"""
def find_order(problem): return range(problem.n_variables)
@hookimpl({options})
def rootscreen_methods(): return [Method({name!r}, find_order)]"""


def test_import_and_fit_do_not_import_hosts():
    script = """
import sys, rootscreen_adapters, rootscreen_plugin
assert "numpy" not in sys.modules
from rootscreen_plugin import *
RootScreenLiNGAM().fit(simulate(n_features=5, seed=0).data)
print(sorted({"lingam", "causallearn"} & set(sys.modules)))
"""
    assert run_python("-c", script).startswith("[]")


@pytest.mark.parametrize(
    ("package", "extra"), [("lingam", "lingam"), ("causallearn", "causal-learn")]
)
def test_missing_host_error_names_extra(package, extra):
    script = f"""
import sys, rootscreen_plugin
sys.modules["{package}"] = None
for attempt in (
    lambda: __import__("rootscreen_adapters.{package}"),
    lambda: rootscreen_plugin.register(only="{extra}"),
):
    try:
        attempt()
    except ImportError as error:
        print(error)
"""
    assert run_python("-c", script).count(f"rootscreen[{extra}]") == 2


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('no')",
        "@hookimpl\ndef rootscreen_methods(): raise KeyError('no')",
        "@hookimpl\ndef rootscreen_methods(): return [7]",
        "@hookimpl\ndef rootscreen_methods(unknown_argument): return []",
        "@hookimpl(wrapper=True)\ndef rootscreen_methods(): yield",
        "@hookimpl(wrapper=True)\ndef rootscreen_methods(): yield; raise KeyError('no')",
        *(
            make_plugin_source("rootscreen", options)
            for options in ("", "tryfirst=True", "trylast=True")
        ),
    ],
)
def test_get_methods_warns_and_skips_broken_plugin(install_plugins, source):
    install_plugins(broken=source, valid=make_plugin_source("custom"))
    with pytest.warns(RootScreenWarning, match="'broken' is broken") as records:
        methods = registry.get_methods()
    assert len(records) == 1
    assert list(methods.values())[:-1] == builtin.rootscreen_methods()
    assert list(methods)[-1] == "custom"


@pytest.mark.parametrize(
    ("early", "late", "expected_plugin"),
    [("", "", "late"), ("tryfirst=True", "", "early"), ("", "trylast=True", "early")],
)
def test_get_methods_resolves_duplicate_name_by_hook_order(
    install_plugins, early, late, expected_plugin
):
    install_plugins(
        early=make_plugin_source("custom", early), late=make_plugin_source("custom", late)
    )
    with pytest.warns(RootScreenWarning, match="'custom' is already registered"):
        assert registry.get_methods()["custom"].order.__module__ == expected_plugin


def test_load_plugins_warns_of_misspelt_hook(install_plugins):
    install_plugins(typo=make_plugin_source("custom").replace("_methods", "_method"))
    with pytest.warns(RootScreenWarning, match="'typo'.*never called: rootscreen_method\\. Valid"):
        assert "custom" not in registry.get_methods()


def test_get_methods_applies_wrapper_except_to_built_in_methods(install_plugins):
    wrapper = """
@hookimpl(wrapper=True)
def rootscreen_methods():
    results = yield
    return [[Method(m.name.upper(), m.order) for m in methods] for methods in results]"""
    install_plugins(wrapper=wrapper, valid=make_plugin_source("custom"))
    assert set(registry.get_methods()) == {*METHODS, *map(str.upper, METHODS), "CUSTOM"}


def test_conversion_hooks_work_despite_broken_plugin(install_plugins):
    install_plugins(
        valid="""
import numpy
@hookimpl
def rootscreen_knowledge(knowledge, names):
    return Knowledge(roots=names[:1]) if knowledge == "first" else None
@hookimpl
def rootscreen_graph(graph):
    return MarkedGraph(["a", "b"], numpy.array([[Mark.NONE, Mark.TAIL], [Mark.ARROW, Mark.NONE]]))
""",
        broken="""
@hookimpl
def rootscreen_knowledge(knowledge): return 7
@hookimpl
def rootscreen_graph(graph): raise KeyError("no")
""",
    )
    with pytest.warns(RootScreenWarning, match="'broken' is broken"):
        assert 0 in RootScreenLiNGAM(prior_knowledge="first").fit(make_chain()).roots_
    with pytest.warns(RootScreenWarning, match="'broken' is broken"):
        assert evaluate([("a", "b")], "a causes b").shd == 0
    unknown = np.full((4, 4), -1)
    assert get_edge_set(RootScreenLiNGAM(prior_knowledge=unknown).fit(make_chain())) == CHAIN_EDGES
