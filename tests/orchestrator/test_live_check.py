import json
import os
from unittest.mock import patch

import pytest

from gsd_debug.orchestrator.cli.main import execute
from support.server import HttpError, Refusal, Server, say


@pytest.fixture
def live(repo, monkeypatch, capsys):
    def run(script, *options):
        monkeypatch.chdir(repo.root)
        with Server(script) as server, patch.dict(os.environ, server.env):
            status = execute(["health", "--live", "--json", *options])
        out, err = capsys.readouterr()
        details = [check["detail"] for check in json.loads(out)["set_up"] if check["name"] == "model"]
        return status, details, err, server.requests

    return run


def test_each_model_gets_one_small_request_as_a_run_would_send_it(repo, live):
    repo.write({"gsd.toml": '[roles.sceptic]\nmodel = "claude-sonnet-5-6"\n'})
    status, details, said, requests = live([say("OK")] * 2, "--effort", "high")
    assert (status, [detail.split()[:2] for detail in details]) == (
        0,
        [["claude-sonnet-5-6", "answered,"], ["claude-opus-5-6", "answered,"]],
    )
    assert ["cache_control" in request.body["system"][0] for request in requests] == [False, True]
    for request, detail, line in zip(requests, details, said.splitlines(), strict=True):
        body = request.body
        assert body["tools"] and body["thinking"]
        assert (body["output_config"], body["max_tokens"]) == ({"effort": "high"}, 1024)
        spent, quoted = (float(text.partition("$")[2].rstrip(".")) for text in (detail, line))
        assert 0 < spent < quoted < 0.15


@pytest.mark.parametrize(
    ("fault", "way_out"),
    [
        (HttpError(401), "check ANTHROPIC_API_KEY"),
        (HttpError(400, "Needs 30-day data retention"), "gsd health --live --model claude-opus-5-5"),
        (Refusal(), "gsd health --live --model claude-opus-5-5"),
        (HttpError(400, "prompt is too long"), "too small"),
    ],
)
def test_a_failure_comes_with_the_way_out(live, fault, way_out):
    status, [detail], said, _ = live([fault])
    assert (status, way_out in detail, "costs at most $" in said) == (4, True, True)
