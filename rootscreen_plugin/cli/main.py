"""The `rootscreen` command."""

import click

from rootscreen_plugin.cli.console import ConsoleGroup
from rootscreen_plugin.cli.experiments import evaluate_graphs, run_named_experiment, simulate_data
from rootscreen_plugin.cli.fit import fit_network, list_roots
from rootscreen_plugin.cli.plot import plot_network
from rootscreen_plugin.cli.queries import compare_results, print_effects


@click.group(
    cls=ConsoleGroup,
    commands=[
        fit_network,
        plot_network,
        print_effects,
        compare_results,
        list_roots,
        evaluate_graphs,
        simulate_data,
        run_named_experiment,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="rootscreen")
def main() -> None:
    """Find causal graphs in observational data by root screening."""
