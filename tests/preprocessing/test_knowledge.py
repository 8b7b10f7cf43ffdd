import pytest

from helpers.datasets import make_chain
from rootscreen_plugin import Knowledge, analyse

CHAIN = make_chain(200)
NAMES = list(CHAIN.columns)


def test_analyse_restricts_causes_and_notes_absent_names():
    result = analyse(CHAIN, knowledge=Knowledge(causes=[NAMES[1], "TF9"]), bootstrap=0, n_jobs=1)
    assert set(result.edges()["source"]) == {NAMES[1]}
    assert any("TF9" in note for note in result.notes)


def test_analyse_notes_absent_names_in_tiers():
    knowledge = Knowledge(tiers=[[NAMES[-1], "TF9"], NAMES[:-1]])
    result = analyse(CHAIN, knowledge=knowledge, bootstrap=0, n_jobs=1)
    assert NAMES[-1] not in set(result.edges()["target"])
    assert any("TF9" in note for note in result.notes)


@pytest.mark.parametrize(
    "knowledge", [Knowledge(causes=["TF9"]), Knowledge(required=[("TF9", NAMES[0])])]
)
def test_analyse_rejects_knowledge_that_cannot_hold(knowledge):
    with pytest.raises(ValueError, match="TF9"):
        analyse(CHAIN, knowledge=knowledge, bootstrap=0, n_jobs=1)
