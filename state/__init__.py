"""Remembers: the session, its markdown file, locks, the baseline and redaction."""
