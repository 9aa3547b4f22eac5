"""Findings handed to other work, as a plan or a todo. No model is called and nothing is overwritten."""
