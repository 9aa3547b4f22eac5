"""Decides: the session flow, checkpoints, the fix loop, proof, hand-offs and settings."""
