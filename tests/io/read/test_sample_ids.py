import pandas as pd
import pytest

from helpers.tables import load_study, write_file
from helpers.tool_formats import ARMS, NPX, SAMPLES, format_featurecounts
from rootscreen_plugin.io.read.sample_ids import match_sample_ids

IDS = ["S1", "S2", "S10", "S11"]


@pytest.mark.parametrize(
    "template",
    [
        "bam/{}.sorted.bam",
        "D:\\runs\\{}.raw",
        "{}_taxonomic_profile",
        "{}Aligned.sortedByCoord.out.bam",
        "star/{}/Aligned.out.bam",
        "star/{0}/{0}.bam",
        "bam.{}.bam",
    ],
)
def test_match_sample_ids_removes_shared_affixes(template):
    long_ids = [template.format(name) for name in IDS]
    assert match_sample_ids(long_ids, IDS[::-1]) == dict(zip(long_ids, IDS, strict=True))
    assert match_sample_ids(IDS, long_ids[::-1]) == dict(zip(IDS, long_ids, strict=True))


@pytest.mark.parametrize(
    ("ids", "reference"),
    [
        (["S1_gut", "S2_gut"], ["S1_oral", "S2_oral"]),
        (["a/S1.bam", "b/S1.bam", "a/S2.bam"], ["S1", "S2"]),
        (["S10", "S20"], ["S1", "S2"]),
        (["S1.bam", "S2.bam", "S3.bam"], ["S1", "T2", "T3"]),
    ],
)
def test_match_sample_ids_rejects_uncertain_match(ids, reference):
    assert match_sample_ids(ids, reference) == {}


def test_read_study_joins_ids_with_paths(tmp_path):
    path = write_file(tmp_path, format_featurecounts("bam/{}.sorted.bam"))
    metadata = pd.DataFrame({"sample_id": SAMPLES, "arm": ARMS})[::-1]
    table = load_study(path, metadata=metadata, with_tables=NPX[::-1].add_prefix("npx_"))
    assert list(table.samples["arm"]) == ARMS
    assert list(table.data["npx_IL6"]) == list(NPX["IL6"])
    assert "'mouseB6' to 'bam/mouseB6.sorted.bam'" in " ".join(table.notes)


def test_read_study_does_not_match_row_numbers():
    table = NPX.set_axis([f"{k}.bam" for k in range(1, 13)])
    with pytest.raises(ValueError, match="No sample id"):
        load_study(table, with_tables=NPX.reset_index(drop=True))
