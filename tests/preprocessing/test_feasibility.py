import numpy as np
import pytest

from helpers.datasets import make_chain
from rootscreen_plugin import analyse


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"subject": "unique", "lags": 1}, "no subject has more than 1"),
        ({"group": "arm", "batches": "plate"}, "plate is the same as the group arm"),
        ({"group": "unbalanced"}, "has only 3 sample"),
        ({"group": "unique"}, "groups need 2 to 12"),
        ({"batches": "unique"}, "takes up 59 of the 60 samples"),
        ({"covariates": "arm", "batches": "plate"}, "never changes within a level of plate"),
        ({"time": "arm", "lags": 1}, "must be numbers, dates"),
        ({"covariates": "arm", "reference": "c"}, "arm has a, b"),
        ({"subject": "arm", "group": "arm"}, "cannot be both"),
    ],
)
def test_analyse_rejects_infeasible_design(design, message):
    arm = np.repeat(["a", "b"], 30)
    table = make_chain(60).assign(
        unique=[f"{row}p" for row in range(60)],
        arm=arm,
        plate=arm,
        unbalanced=np.repeat(["rare", "common"], [3, 57]),
    )
    with pytest.raises(ValueError, match=message):
        analyse(table, **design)
