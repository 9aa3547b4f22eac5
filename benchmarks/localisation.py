"""How high the faulty function ranks on real bugs, with no model, and how long that takes.

    python -m benchmarks.localisation [--half tuning|reporting] [--symptom-only] [NAME...]

The instruments get the bug's failing tests and its one-line symptom; with --symptom-only they choose the targets
themselves. A tie counts against us. Plain Ochiai gets a recording of the whole suite, outside the timing.
"""

import math
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click

from benchmarks.bugs import Bug, all_bugs, checkout
from gsd_debug.agents.lab.containment.place import Workshop
from gsd_debug.agents.lab.containment.workshop import open_workshop
from gsd_debug.agents.lab.evidence.checkout import Checkout, is_product
from gsd_debug.agents.lab.evidence.instruments import Instruments
from gsd_debug.agents.lab.evidence.recording import Plan, record_tests
from gsd_debug.agents.lab.evidence.spectrum import function_of, line_of, moves
from gsd_debug.agents.lab.judging.checks import Checks
from gsd_debug.state.findings import Findings
from gsd_debug.state.project import Project
from gsd_debug.state.session import Symptoms

TARGETS = {1: 0.65, 3: 0.80, 5: 0.85}
TIME_TARGET = 2.5
OURS = "gsd"


@dataclass(frozen=True)
class Trial:
    ranks: dict[str, float]  # By method.
    plain_seconds: float
    seconds: float
    measuring_seconds: float  # Without the search for flaky failures, bisect and the ranking.
    targets_right: bool


def try_bug(bug: Bug, *, symptom_only: bool) -> Trial:
    with tempfile.TemporaryDirectory(prefix="gsd-localisation-") as scratch:
        root = Path(scratch).resolve()
        command = checkout(bug, root)
        plain_run(command, root)  # Writes the bytecode that anyone who has run the tests already has.
        plain_seconds = plain_run(command, root)
        checks = Checks(command, () if symptom_only else tuple(bug.failing))
        started = time.monotonic()
        with open_workshop(Project.find(root)) as workshop:
            instruments = Instruments(workshop, checks, seconds=120, progress=lambda _: None, cancel=threading.Event())
            instruments.measure()
            measured = time.monotonic()
            findings = instruments.conclude(bug.symptom, Symptoms(), may_bisect=lambda: True)
            finished = time.monotonic()
            scores = {
                OURS: {f"{suspect.file}::{suspect.function}": suspect.score for suspect in findings.suspects},
                **({} if symptom_only else ochiai(workshop, checks)),
                "Innermost frame": innermost_frames(findings, Checkout(workshop.project)),
            }
    ranks = {method: worst_rank(each, bug.faulty) for method, each in scores.items()}
    return Trial(
        ranks, plain_seconds, finished - started, measured - started, set(findings.targets) == set(bug.failing)
    )


def plain_run(command: str, root: Path) -> float:
    started = time.monotonic()
    subprocess.run(f"{command} --continue-on-collection-errors", shell=True, cwd=root, capture_output=True)
    return time.monotonic() - started


def worst_rank(scores: Mapping[str, float], faulty: list[str]) -> float:
    """The best faulty function's place, behind every sound one with the same score."""
    best = max((scores[name] for name in faulty if name in scores), default=None)
    if best is None:
        return math.inf
    return 1 + sum(score >= best for name, score in scores.items() if name not in faulty)


def ochiai(workshop: Workshop, checks: Checks) -> dict[str, dict[str, float]]:
    """The textbook rankings, from a recording of the whole suite."""
    source = Checkout(workshop.project)
    with workshop.view() as view:
        _, recordings = record_tests(view, checks, (), Plan(60, checks.targets, allowance=checks.timeout))
    failing = [recording for recording in recordings if recording.failed and recording.test in checks.targets]
    passing = [recording for recording in recordings if not recording.failed]
    rankings: dict[str, dict[str, float]] = {}
    for method, by_line in (("Ochiai over functions", False), ("Ochiai over lines", True)):
        failed, passed = (
            Counter(
                element
                for recording in group
                for element in {(function_of(move, source), line_of(move) * by_line) for move in moves(recording.steps)}
            )
            for group in (failing, passing)
        )
        scores = rankings[method] = {}
        for (function, line), count in failed.items():
            name = f"{function.file}::{function.name}"
            scores[name] = max(scores.get(name, 0), count / math.sqrt(len(failing) * (count + passed[function, line])))
    return rankings


def innermost_frames(findings: Findings, source: Checkout) -> dict[str, float]:
    frames = [frame for trace in findings.traces for frame in reversed(trace.frames) if is_product(frame.file)]
    names = dict.fromkeys(f"{frame.file}::{source.function_at(frame.file, frame.line).name}" for frame in frames)
    return {name: -place for place, name in enumerate(names)}


def report(trials: list[Trial], *, symptom_only: bool) -> None:
    click.echo(f"\n{'':24}" + "".join(f"{f'top {places}':>16}" for places in TARGETS))
    for method in trials[0].ranks:
        hits = [sum(trial.ranks[method] <= places for trial in trials) for places in TARGETS]
        click.echo(f"{method:24}" + "".join(f"{f'{hit / len(trials):.0%} ({hit})':>16}" for hit in hits))
    met = [
        sum(trial.ranks[OURS] <= places for trial in trials) / len(trials) >= goal for places, goal in TARGETS.items()
    ]
    verdicts = [f"{goal:.0%} {'met' if ok else 'missed'}" for goal, ok in zip(TARGETS.values(), met, strict=True)]
    click.echo(f"{'Target':24}" + "".join(f"{verdict:>16}" for verdict in verdicts))
    ratio = median(trial.seconds / trial.plain_seconds for trial in trials)
    measuring = median(trial.measuring_seconds / trial.plain_seconds for trial in trials)
    click.echo(
        f"\nMedian time of all instruments: {ratio:.1f}x one plain run; target {TIME_TARGET}x "
        f"{'met' if ratio <= TIME_TARGET else 'missed'}. Of that, the suite and the recording: {measuring:.1f}x.\n"
        f"Median seconds: {median(trial.seconds for trial in trials):.1f}, "
        f"against {median(trial.plain_seconds for trial in trials):.1f}."
    )
    if symptom_only:
        click.echo(f"Exactly the bug's tests were the targets in {sum(trial.targets_right for trial in trials)}.")


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--half", type=click.Choice(["tuning", "reporting"]), default="reporting")
@click.option("--symptom-only", is_flag=True, help="Do not name the failing tests.")
def main(names: tuple[str, ...], half: str, symptom_only: bool) -> None:
    bugs = [bug for bug in all_bugs() if (bug.name in names if names else bug.half == half)]
    if not bugs:
        raise click.UsageError("No bug has such a name. `python -m benchmarks.bugs list` shows them.")
    trials: list[Trial] = []
    for bug in bugs:
        trials.append(trial := try_bug(bug, symptom_only=symptom_only))
        click.echo(
            f"{bug.name:36} rank {trial.ranks[OURS]:<4} {trial.seconds:5.1f} s, plain {trial.plain_seconds:.1f} s"
        )
    click.echo(f"\n{len(bugs)} bugs from {len({bug.project for bug in bugs})} projects")
    report(trials, symptom_only=symptom_only)


if __name__ == "__main__":
    main()
