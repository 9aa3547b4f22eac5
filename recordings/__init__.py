"""Transcripts, and the small projects they ran on."""
