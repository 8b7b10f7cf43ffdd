"""The runs of the published experiments."""

import pytest

from rootscreen_plugin.experiments.published import list_runs, run_experiment


def test_run_experiment_resumes_after_interruption(tmp_path):
    def interrupt_second_run(stage, n_finished, total):
        if n_finished == 2:
            raise KeyboardInterrupt

    runs = list_runs("scale-free", quick=True, n_seeds=1)
    with pytest.raises(KeyboardInterrupt):
        run_experiment(runs, tmp_path, progress=interrupt_second_run)
    before = (tmp_path / "results.csv").read_text().splitlines()
    assert len(before) == 1 + 2 * 3
    assert len(run_experiment(runs, tmp_path)) == 6 * 3
    assert set(before) < set((tmp_path / "results.csv").read_text().splitlines())
    with pytest.raises(ValueError, match="does not hold results of this experiment"):
        run_experiment(list_runs("grid", quick=True), tmp_path)


@pytest.mark.parametrize(("quick", "expected"), [(False, [100, 180, 120]), (True, [10, 18, 12])])
def test_list_runs_default_counts(quick, expected):
    counts = [len(list_runs(name, quick=quick)) for name in ("scores", "grid", "scale-free")]
    assert counts == expected
