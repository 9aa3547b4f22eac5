"""Transcripts of the model's side of a run, and the small projects that they ran on."""

from pathlib import Path

FOLDER = Path(__file__).parent
