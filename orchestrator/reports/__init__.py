"""A session or its evidence, written for people and tools in CI."""
