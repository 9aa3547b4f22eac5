import subprocess
import sys

import pytest

from gsd_debug.agents.model.options import has_credentials
from gsd_debug.agents.model.protocol import ModelError
from support.server import Drop, HttpError, Server, call, say
from support.talk import Talk, answers

# Every credential is given outright, so the clouds' libraries have no reason to look anywhere else.
BEDROCK = {"AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true"}
CLOUDS = [
    ("bedrock", BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": "dummy"}, "Bearer dummy", "/model/claude-opus-5-6/"),
    ("bedrock", BEDROCK | {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}, "AWS4-HMAC", "/model/"),
    (
        "vertex",
        {"CLOUD_ML_REGION": "global", "ANTHROPIC_VERTEX_PROJECT_ID": "demo", "GOOGLE_OAUTH_ACCESS_TOKEN": "dummy"},
        "Bearer dummy",
        "/projects/demo/locations/global/",
    ),
]


@pytest.mark.parametrize(("provider", "variables", "authorization", "path"), CLOUDS)
def test_the_clouds_on_loopback(monkeypatch, no_backoff, provider, variables, authorization, path):
    pytest.importorskip({"bedrock": "boto3", "vertex": "google.auth"}[provider])
    with Server([HttpError(429), Drop(), call("read_file", path="a.py"), say("Done")]) as server:
        for name, value in (variables | {f"ANTHROPIC_{provider.upper()}_BASE_URL": server.url}).items():
            monkeypatch.setenv(name, value)
        with Talk(provider=provider) as talk:
            agent = talk.agent()
            assert agent.send(answers(agent.send(text="It fails"))).text == "Done"
    last = server.requests[-1]
    assert last.path.startswith(path) and last.headers["authorization"].startswith(authorization)
    assert last.usage["cache_read_input_tokens"] > 0


@pytest.mark.parametrize(("provider", "package"), [("bedrock", "boto3"), ("vertex", "google")])
def test_a_missing_extra_says_how_to_get_it(monkeypatch, provider, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModelError, match=rf"gsd-debug with \[{provider}\]"):
        Talk(provider=provider)


def test_a_missing_region_is_named():
    pytest.importorskip("google.auth")
    with pytest.raises(ModelError, match="CLOUD_ML_REGION"):
        Talk({"GOOGLE_OAUTH_ACCESS_TOKEN": "dummy"}, provider="vertex")


@pytest.mark.parametrize("address", ["127.0.0.1:1", "http://", "http://127.0.0.1:port"])
def test_a_bad_base_url_is_refused_before_any_request(address):
    with pytest.raises(ModelError, match=r"base URL|port"):
        Talk({"ANTHROPIC_BASE_URL": address})


def test_a_base_url_as_people_give_it():
    with Server([say("Done")]) as server:
        with Talk(server.env | {"ANTHROPIC_BASE_URL": server.url + "/\r"}) as talk:
            assert talk.agent().send(text="It fails").text == "Done"
        with (
            Talk(server.env | {"ANTHROPIC_BASE_URL": server.url + "/v1"}) as talk,
            pytest.raises(ModelError, match="leave /v1 off"),
        ):
            talk.agent().send(text="It fails")


def test_a_key_that_cannot_be_a_header_is_not_repeated():
    with Server([]) as server, Talk(server.env | {"ANTHROPIC_API_KEY": "dummy\nhalf"}) as talk:
        with pytest.raises(ModelError, match="ANTHROPIC_API_KEY") as failure:
            talk.agent().send(text="It fails")
        assert "half" not in str(failure.value) and talk.warnings == []


def test_credentials_are_noticed_without_being_read(monkeypatch, tmp_path):
    assert has_credentials("anthropic")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    assert not has_credentials("anthropic")
    with pytest.raises(ModelError, match="set ANTHROPIC_API_KEY"):
        Talk()
    (tmp_path / "active_config").touch()
    assert has_credentials("anthropic")


def test_the_options_do_not_import_the_sdk():
    code = "import sys, gsd_debug.agents.model.options; sys.exit('anthropic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
