import pytest
import tenacity

from gsd_debug.agents.model import retries


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF", tenacity.wait_none())


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """Loading the system's certificates for each client would take half of these tests' time."""
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
