import os
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner
from hypothesis import settings

from helpers.paths import PROJECT_ROOT
from rootscreen_plugin.cli.main import main

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The directory of the public tables that docs/development.md lists."""
    directory = Path(os.environ.get("ROOTSCREEN_DATA", PROJECT_ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("needs the public tables; set ROOTSCREEN_DATA")
    return directory


@pytest.fixture
def cli():
    def run_command(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run_command
