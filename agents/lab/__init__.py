"""Instruments that need no model: commands, sandbox, snapshots, test runners, verdicts and evidence."""
