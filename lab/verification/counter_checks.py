"""Runs a sceptic's command on other inputs, without a claim's edits and with them."""

from dataclasses import replace

from ...state.findings import clip_output
from ...state.session import CounterCheck
from ..app.access import DatabaseWithheld
from ..suites.variant import Variant
from ..workspace.view import Changes, Command
from .test_edits import contents

_EXCERPT = 400


def counter_check(tree: Variant, command: Command, edits: Changes) -> CounterCheck:
    checks = replace(
        tree.checks,
        repro_command=command.text,
        repro_network=command.network,
        timeout=command.timeout,
        faster_than=None,
    )

    def run(files: Changes, label: str) -> tuple[int, str]:
        try:
            seen = replace(tree, checks=checks).overlaid(files, f"of the sceptic {label}").repro().observation
        except DatabaseWithheld as error:
            return 1, str(error)
        return seen.exit_status, clip_output(seen.excerpt, _EXCERPT)

    check = CounterCheck(command=command.text)
    check.exit_without, check.output_without = run(contents(tree.workspace.project.root, edits), "without the edits")
    if edits:
        check.exit_with, check.output_with = run(edits, "with the edits")
    return check
