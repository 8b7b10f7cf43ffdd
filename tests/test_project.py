"""Project-wide properties: the import order, the documented examples and the links."""

import ast
import re
import runpy
import shlex
from pathlib import Path

import pytest

from helpers.datasets import run_python
from helpers.paths import PROJECT_ROOT
from rootscreen_plugin import read_knowledge

PACKAGE = PROJECT_ROOT / "rootscreen_plugin"
CODE_BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+)?")


def read_code_blocks(page, language):
    text = (PROJECT_ROOT / page).read_text(encoding="utf-8")
    return [code for name, code in CODE_BLOCK.findall(text) if name == language]


def read_layers():
    """The subpackages in the order of the table in docs/development.md."""
    text = (PROJECT_ROOT / "docs" / "development.md").read_text(encoding="utf-8")
    layout = text.split("## Layout")[1].split("\n## ")[0]
    return re.findall(r"^\| `(\w+)` \|", layout, re.MULTILINE)


def list_imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_follow_layer_order():
    layers = read_layers()
    layer_by_file = {file: file.relative_to(PACKAGE).parts[0] for file in PACKAGE.glob("*/**/*.py")}
    assert set(layer_by_file.values()) == set(layers)
    for file, layer in layer_by_file.items():
        modules = [module.split(".") for module in list_imported_modules(file)]
        # The package itself exports names of every layer but the last.
        imported = {[*parts, layers[-2]][1] for parts in modules if parts[0] == PACKAGE.name}
        assert imported <= set(layers[: layers.index(layer) + 1]), file


def test_notes_have_codes():
    for file in PACKAGE.glob("**/*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and re.search(
                r"\b(add_note|Note)$", ast.unparse(node.func)
            ):
                assert "code" in {keyword.arg for keyword in node.keywords}, (file, node.lineno)


def split_numbers(line):
    """Return the text of `line` without its numbers, and the numbers. Digits in names are text."""
    return " ".join(NUMBER.sub("#", line).split()), list(map(float, NUMBER.findall(line)))


def assert_output_has_lines(output, documented):
    """Require each documented line. Numbers may vary a little, as they do between platforms."""
    actual = list(map(split_numbers, output.splitlines()))
    for line in documented.splitlines():
        text, numbers = split_numbers(line)
        expected = (text, pytest.approx(numbers, rel=0.1, abs=0.03))
        assert line == "..." or expected in actual, f"{line!r} is not in:\n{output}"


def run_page(page, cli, capsys):
    """Run the code blocks of `page` in order. A text block is the output of the block before it."""
    namespace, outputs = {}, []
    for language, code in CODE_BLOCK.findall((PROJECT_ROOT / page).read_text(encoding="utf-8")):
        if language == "text":
            assert_output_has_lines(outputs[-1], code)
        elif language == "python":
            exec(code, namespace)
            outputs.append(capsys.readouterr().out)
        elif code.startswith("python "):
            runpy.run_path(PROJECT_ROOT / shlex.split(code)[1])
        elif not code.startswith("pip "):
            outputs.append(cli(*shlex.split(code)[1:]))
    return outputs


def test_tutorial_shows_real_output(cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit_output, *_ = run_page("docs/tutorial.md", cli, capsys)
    assert Path("network.pdf").read_bytes().startswith(b"%PDF")
    # The README's study is the tutorial's.
    fit_command = read_code_blocks("docs/tutorial.md", "sh")[1]
    assert fit_command in "".join(read_code_blocks("README.md", "sh"))
    assert_output_has_lines(fit_output, *read_code_blocks("README.md", "text"))


@pytest.mark.parametrize("page", ["docs/associations.md", "docs/development.md"])
def test_page_shows_real_output(page, cli, capsys):
    assert run_page(page, cli, capsys)


@pytest.mark.parametrize("page", ["README.md", "docs/index.md"])
def test_contents_list_every_page(page):
    linked = set(re.findall(r"(\w+)\.md\)", (PROJECT_ROOT / page).read_text(encoding="utf-8")))
    assert {file.stem for file in PROJECT_ROOT.glob("docs/*.md")} - {"index"} <= linked


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/hosts.md"])
def test_python_examples_run(page):
    code = "".join(read_code_blocks(page, "python"))
    if "import lingam" in code:
        pytest.importorskip("lingam")
        pytest.importorskip("causallearn")
    assert "fitted" in run_python(
        "-c", code + "\nprint('fitted' * model.adjacency_matrix_.any().item())"
    )


def test_read_knowledge_parses_documented_file(tmp_path):
    (tmp_path / "known.txt").write_text(read_code_blocks("docs/files.md", "text")[0])
    tiers = read_knowledge(tmp_path / "known.txt").tiers
    assert tiers == [["age", "body mass"], ["OTU_1", "OTU_2"]]


def test_documentation_links_resolve():
    for page in [*PROJECT_ROOT.glob("*.md"), *PROJECT_ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / (path or page.name)
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor.replace("-", " ") in [h.replace("-", " ") for h in headings], anchor
