"""Works: the agent loop, the roles, and what they use."""
