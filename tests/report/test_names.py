"""Short display names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootscreen_plugin.report.names import (
    parse_ranks,
    shorten_lineages,
    shorten_name,
    shorten_names,
)

GNAVUS_LINEAGE = "k__Bacteria; p__Firmicutes; f__Lachnospiraceae; g__[Ruminococcus]; s__gnavus"


@pytest.mark.parametrize(
    ("name", "lineage", "expected"),
    [
        (GNAVUS_LINEAGE, "", "Ruminococcus gnavus"),
        (
            "k__Bacteria; p__Firmicutes; f__Lachnospiraceae; g__; s__",
            "",
            "unclassified Lachnospiraceae",
        ),
        ("d__Bacteria;g__Blautia_A;s__Blautia_A wexlerae", "", "Blautia_A wexlerae"),
        ("k__Bacteria|g__Bacteroides|s__Bacteroides_ovatus", "", "Bacteroides ovatus"),
        ("D_0__Bacteria;D_1__Firmicutes;D_2__uncultured bacterium", "", "unclassified Firmicutes"),
        ("Bacteria;Firmicutes;Clostridia;NA", "", "unclassified Clostridia"),
        ("Bacteroides_ovatus", "", "Bacteroides ovatus"),
        ("gnavus", GNAVUS_LINEAGE, "Ruminococcus gnavus"),
        ("ASV_7", GNAVUS_LINEAGE, "Ruminococcus gnavus (ASV_7)"),
        ("4f1c" * 8, "k__Bacteria; g__Dorea", "Dorea (4f1c4f)"),
        ("[Dorea] (Otu_1)", "k__Bacteria; g__[Dorea]", "Dorea (Otu_1)"),
        ("Dorea 2", "k__Bacteria; g__Dorea", "Dorea 2"),
        *(
            (name, "", name)
            for name in ("OTU_1", "a;b", "PC 34:1|PE", "k__;p__", "PWY-1|g__Dorea.s__Dorea_sp")
        ),
    ],
)
def test_shorten_name_handles_naming_conventions(name, lineage, expected):
    assert shorten_name(name, lineage) == expected


def test_shorten_names_disambiguates_by_parent_taxon():
    names = [f"k__Bacteria; f__{family}; g__Clostridium" for family in ("Aaceae", "Baceae")]
    assert shorten_names(names, ["", ""]) == ["Clostridium (Aaceae)", "Clostridium (Baceae)"]


@given(st.lists(st.text("gs_;[a ", max_size=12), unique=True, max_size=8))
def test_shorten_names_returns_unique_names(names):
    assert len(set(shorten_names(names, [""] * len(names)))) == len(names)


def test_parse_ranks_uses_prefix_or_position():
    assert parse_ranks(GNAVUS_LINEAGE)["family"] == "Lachnospiraceae"
    assert parse_ranks("Bacteria;Firmicutes;Bacilli")["class"] == "Bacilli"


def test_shorten_lineages_rewrites_lineages_in_sentence():
    others = "d__Bacteria;g__Dorea;s__Dorea longicatena, Bacteria;Firmicutes, k__A; p__B; c__."
    assert shorten_lineages(f"Check {GNAVUS_LINEAGE}, {others} See a; b.") == (
        "Check Ruminococcus gnavus, Dorea longicatena, Firmicutes, unclassified B. See a; b."
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["f__A;g__Dorea", "f__A;g__Dorea;s__alba"], ["unclassified Dorea", "Dorea alba"]),
        (["f__A;g__Blautia", "f__A;g__Dorea;s__alba"], ["Blautia", "Dorea alba"]),
        (
            ["o__O;f__B", "f__A;g__Blautia", "f__A;g__Dorea;s__alba"],
            ["unclassified B", "unclassified Blautia", "Dorea alba"],
        ),
    ],
)
def test_shorten_names_marks_truncated_lineages(names, expected):
    assert shorten_names(names, [""] * len(names)) == expected


def test_shorten_lineages_avoids_double_full_stop():
    assert shorten_lineages("Check Dorea sp.. See ../a...") == "Check Dorea sp. See ../a..."
