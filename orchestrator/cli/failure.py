"""The JSON document of a command that could not do its work."""

from pydantic import BaseModel


class Failure(BaseModel):
    """What `--json` prints when a command fails before it has a result."""

    error: str
    exit_status: int
