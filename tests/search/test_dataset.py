import numpy as np


def test_build_notes_gives_each_column_problem_a_code(make_dataset):
    X = np.random.default_rng(0).uniform(size=(200, 6))
    X[:, 2] = 1
    X[:, 3] = X[:, 0] + X[:, 1]
    X[:, 4] = X[:, 4] > 0.5
    X[0, 5] = 100
    dataset = make_dataset(X)
    notes = {note.code: note for note in dataset.build_notes()}
    assert list(notes) == [
        "constant-variables",
        "determined-variables",
        "binary-or-mostly-zero-variables",
        "dominant-outlier",
    ]
    for column, note in enumerate(notes.values(), start=2):
        assert f": {column}." in note
    exogenous_notes = dataset.build_notes(exogenous=np.ones(6, bool))
    assert [note.code for note in exogenous_notes] == ["determined-variables", "dominant-outlier"]
