"""How reading and comparing scale with a suite's size, and what gsd adds to one run of a ten-second suite.

python -m benchmarks.gate
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from gsd_debug.agents.lab.judging.verdict import compare
from gsd_debug.agents.lab.suite import read_junit
from gsd_debug.state.baseline import Baseline
from gsd_debug.state.results import SuiteRun

REPEATS = 3
SUITE = """import time

import pytest


@pytest.mark.parametrize("number", range(200))
def test_waits(number):
    time.sleep(0.048)
"""


def write_report(path: Path, tests: int, failing_at: int) -> None:
    """One test in a hundred fails."""
    failure = f'<failure message="AssertionError: 1 != 2">{"  at a frame of the trace&#10;" * 20}</failure>'
    with path.open("w") as file:
        file.write("<testsuites><testsuite>")
        for n in range(tests):
            body = failure if n % 100 == failing_at else ""
            file.write(f'<testcase classname="pkg.module{n // 50}.Cases" name="test_case_{n}">{body}</testcase>')
        file.write("</testsuite></testsuites>")


def read_and_compare(folder: Path) -> None:
    """Runs in a process of its own, so that the peak memory is this work's."""
    started = time.process_time()

    def read(name: str) -> SuiteRun:
        return SuiteRun("test", "junit", "complete", 1, 0, read_junit(folder / name, folder))

    Baseline.record(read("before.xml"), "test", "").save(folder / "baseline.json")
    comparison = compare(Baseline.load(folder / "baseline.json").run, read("after.xml"))
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([seconds, peak, len(comparison.new_failures), len(comparison.fixed)]))


def scale(tests: int) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        write_report(Path(folder, "before.xml"), tests, 0)
        write_report(Path(folder, "after.xml"), tests, 1)
        command = [sys.executable, "-m", "benchmarks.gate", folder]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(REPEATS)]
    assert all(run[2:] == [tests // 100] * 2 for run in runs), runs
    return median(run[0] for run in runs), max(run[1] for run in runs)


def overhead() -> tuple[float, float]:
    """Seconds for the suite alone, and for `gsd loop baseline` on it."""
    pytest = f"{sys.executable} -m pytest -q"
    gsd = [str(Path(sys.executable).with_name("gsd")), "loop", "baseline", "--test-command", pytest]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_waits.py").write_text(SUITE)
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)

        def timed(command: list[str]) -> float:
            started = time.monotonic()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return time.monotonic() - started

        pairs = [(timed(["sh", "-c", pytest]), timed(gsd)) for _ in range(REPEATS)]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


def main() -> None:
    (small, _), (large, memory) = scale(10_000), scale(100_000)
    alone, through_gsd = overhead()
    added = 100 * (through_gsd / alone - 1)
    rows = [
        ("Read and compare 100,000 tests", f"{large:.2f} s, {large / small:.1f}x 10,000", "12x", large <= 12 * small),
        ("Peak memory for 100,000 tests", f"{memory:.0f} MiB", "300 MiB", memory < 300),
        (f"Overhead on a {alone:.1f} s suite", f"{added:.1f}%", "10%", added < 10),
    ]
    for name, figure, target, met in rows:
        print(f"{name:<32} {figure:<24} target {target:<8} {'met' if met else 'missed'}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        read_and_compare(Path(sys.argv[1]))
    else:
        main()
