"""Knowledge files have the same meaning as in Tetrad."""

import pytest

from helpers.tables import write_file
from rootscreen_plugin import read_knowledge

TIERS = "addtemporal\n0 a b\n1 c d\n"


def parse_knowledge(directory, text):
    return read_knowledge(write_file(directory, text, "knowledge.txt"))


def test_read_knowledge_with_commas_and_comments(tmp_path):
    text = '/knowledge comma\n// baseline first\naddtemporal\n\n0  body mass, "1,2-diol"\n1  c, d\n'
    knowledge = parse_knowledge(tmp_path, text + "forbiddirect\nbody mass, c\n")
    assert knowledge.tiers == [["body mass", "1,2-diol"], ["c", "d"]]
    assert knowledge.forbidden == [("body mass", "c")]


@pytest.mark.parametrize(
    ("text", "required", "forbidden"),
    [
        (
            TIERS + "forbiddirect\nforbiddengroup\na b\nc d\nrequiredgroup\nc\nd\n",
            "cd",
            "ac ad bc bd",
        ),
        ("addtemporal\n1*- a b\n2- c\n3 d\n\nforbiddirect\n\nrequiredirect", "", "ab ba ad bd"),
        (TIERS + "forbiddirect\na c\nb c\nrequiredirect\na c\n", "ac", "bc"),
        (TIERS + "requiredirect\nc a\n", "ca", "cb da db"),
        ("addtemporal\n0* a b\nrequiredirect\na b\n", "ab", "ba"),
        (TIERS + "tierstructure Diet first\n0 b\n1* a e\n", "", "ab eb ae ea"),
    ],
)
def test_read_knowledge_converts_flags_and_sections_to_edges(tmp_path, text, required, forbidden):
    knowledge = parse_knowledge(tmp_path, f"/knowledge\n{text}")
    assert set(map("".join, knowledge.required)) == set(required.split())
    assert set(map("".join, knowledge.forbidden)) == set(forbidden.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\n", "line 1.*a section name"),
        ("addtemporal\na b\n", "line 2.*a tier's number"),
        ("forbiddengroup\na b\nforbiddirect\n", "line 2.*a line of effects"),
    ],
)
def test_read_knowledge_error_names_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        parse_knowledge(tmp_path, text)


def test_read_knowledge_reads_list_of_causes(tmp_path):
    for text in "TF1\r\nTF2\r\n\r\n", '# regulators\n"TF1",\nTF2,\n', "causes\nTF1 TF2\n":
        assert parse_knowledge(tmp_path, text).causes == ["TF1", "TF2"]
