"""Run gsd and mini-swe-agent on the same bugs, from the symptom alone, and judge both by hidden tests.

\b
    python -m benchmarks.trial                              the published runs
    python -m benchmarks.trial DIR                          the runs that DIR holds
    python -m benchmarks.trial --live DIR [NAME...]         the live API, with your key and your money
    python -m benchmarks.trial --server URL DIR [NAME...]   a server of yours, with a dummy key

A run that DIR already holds is not repeated. The peer's commands run under bubblewrap 0.11 or later, with the network.
"""

import json
import os
from dataclasses import asdict
from pathlib import Path

import click

from gsd_debug.agents.model.catalogue import known_model
from gsd_debug.orchestrator.configuration.settings import Settings

from .cases import find_case, trial_names
from .meter import Upstream
from .runs import PROGRAMS, Result, run
from .scores import report

PUBLISHED = Path(__file__).with_name("results.jsonl")


def _upstream(live: bool, server: str | None, sceptic_server: str | None) -> Upstream | None:
    if server:
        return Upstream(server, sceptic_server or server)
    if not live:
        return None
    if not (key := os.environ.get("ANTHROPIC_API_KEY")):
        raise click.UsageError("--live needs ANTHROPIC_API_KEY.")
    url = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
    return Upstream(url, url, key, live=True)


@click.command(help=__doc__)
@click.option("--live", is_flag=True, help="Call the model with ANTHROPIC_API_KEY.")
@click.option("--server", metavar="URL", help="Call this Messages server.")
@click.option("--sceptic-server", metavar="URL", help="Call this one for the sceptic.")
@click.option("--model", default=Settings().model, show_default=True)
@click.option("--only", type=click.Choice(PROGRAMS), help="Run only this program.")
@click.argument("folder", required=False, type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("names", nargs=-1)
def main(
    live: bool,
    server: str | None,
    sceptic_server: str | None,
    model: str,
    only: str | None,
    folder: Path | None,
    names: tuple[str, ...],
) -> None:
    if upstream := _upstream(live, server, sceptic_server):
        if not folder:
            raise click.UsageError("Give a folder for the runs.")
        if not known_model(model):
            raise click.UsageError(f"The list price of {model} is not known.")
        for case in [find_case(name) for name in names or trial_names()]:
            for program in [only] if only else PROGRAMS:
                if not (saved := folder / case.name / program / "result.json").exists():
                    click.echo(f"{program} on {case.name}", err=True)
                    saved.write_text(f"{json.dumps(asdict(run(case, program, saved.parent, upstream, model)))}\n")
    files = sorted(folder.glob("*/*/result.json")) if folder else [PUBLISHED]
    if not files:
        raise click.UsageError(f"{folder} holds no run. Give --live or --server.")
    results = [Result(**json.loads(line)) for file in files for line in file.read_text().splitlines()]
    click.echo("\n".join(report(results)))


if __name__ == "__main__":
    main()
