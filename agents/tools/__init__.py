"""What a role may call. Each tool is a pydantic input and a function."""
