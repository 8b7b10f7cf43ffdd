import io

from tqdm import tqdm

from rootscreen_plugin.api import progress

UPDATES = [
    (stage, n_completed, n_total)
    for stage, n_total in (
        ("Ordering", 30),
        ("Refining", 5),
        ("Resampling", 20),
        ("Resampling", 40),
    )
    for n_completed in range(n_total + 1)
]


def test_show_progress_writes_one_line_per_stage_to_a_file(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    with progress.show_progress(True) as report:
        for update in UPDATES:
            report(*update)
    assert capsys.readouterr().err == "Ordering...\nRefining...\nResampling...\n"


def test_bar_only_advances():
    with tqdm(total=1, file=io.StringIO()) as bar:
        report = progress.create_bar_callback(bar)
        positions = [report(*update) or bar.n for update in UPDATES]
    assert positions == sorted(positions)
    assert 0.5 < positions[-1] <= 1
