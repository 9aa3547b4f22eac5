"""gsd beside a model with a bare shell, on library bugs and on bugs that only show in a running app."""
