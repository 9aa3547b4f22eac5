import re
import signal
import socket
import threading

import pytest

from gsd_debug.lab.app.app import App
from gsd_debug.lab.app.relay import free_port, listening
from gsd_debug.lab.suites.suite import run_suite
from gsd_debug.lab.workspace.view import Command
from gsd_debug.state.errors import Unavailable, UsageError
from support.apps import APP, served
from support.observe import is_running, start_python, wait_until

pytestmark = pytest.mark.slow

GET = Command('curl -s "$GSD_APP_URL"')
PICKY = r"""
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with server.accept()[0] as client:
        if client.recv(1000).startswith((b"GET", b"HEAD")):
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\nup")
"""


def body(finished):
    return finished.output.partition("\n[")[0]


def users_server(client):
    client.recv(1000)
    client.sendall(b"HTTP/1.0 200 OK\r\n\r\nthe user's")


def test_each_view_runs_its_own_app_beside_the_users_on_the_same_port(repo, level):
    repo.commit(APP)
    edited = {"app.py": repo.read("app.py").replace('"old"', '"new"').encode()}
    with listening(users_server) as port:
        repo.write({"get.sh": f"curl -s localhost:{port}"})
        settings = {"serve": f"python app.py {port}", "url": f"localhost:{port}", "reset": "echo once >> resets"}
        with served(repo, **settings) as workspace, workspace.view() as kept:
            first = kept.run(Command(f"curl -s localhost:{port}/page"))
            assert body(first) == "old 1" and "GET /page" in first.output and "OPTIONS" not in first.output
            assert body(kept.run(GET)) == "old 2"
            assert body(kept.run(Command(f"{GET.text}; $GSD_APP_RESTART && {GET.text}"))) == "old 3old 1"
            with workspace.view(edited) as other:
                assert body(other.run(GET)) == "new 1"
                with other.app.connect() as connection:
                    connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
                    assert connection.recv(1000, socket.MSG_WAITALL).endswith(b"new 2")
            scripted = body(kept.run(Command("sh get.sh")))
            assert "have the script use $GSD_APP_URL" in scripted if level == "clone" else scripted == "old 2"
            crashed = kept.run(Command('curl -s "$GSD_APP_URL/crash"; sleep 0.5'))
            assert "[the app exited with status 7]" in crashed.output
            assert body(kept.run(Command(f"{GET.text}; cat resets"))) == "old 1once\n"
            broken = kept.run(Command("echo 'oops(' > app.py; $GSD_APP_RESTART"))
            assert (
                broken.exit_status == 1 and "exited with status 1" in broken.output and "SyntaxError" in broken.output
            )
    assert not is_running(f"app.py {port}") and not (repo.root / "resets").exists()


def test_only_an_allowed_port_is_open_to_a_sandbox(repo, level):
    repo.commit(APP)
    with listening(users_server) as allowed, listening(users_server) as other:
        for settings in ({}, {"serve": "python app.py $PORT"}):
            with served(repo, allow_port=(allowed,), **settings) as workspace, workspace.view() as view:
                assert view.run(Command(f"curl -s localhost:{allowed}")).output == "the user's"
                assert bool(view.run(Command(f"curl -s localhost:{other}")).exit_status) == (level != "clone")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serve": "echo no such module; exit 2"}, r"exited with status 2\. Its output ends:\nno such module"),
        ({"serve": "echo compiling; sleep 60", "url": "3111", "serve_timeout": 1}, r"(?s):3111 within 1 s.*compiling"),
        ({"serve": "python mute.py", "serve_timeout": 1}, "did not answer.*--url"),
        (
            {"serve": "true", "reset": "echo no table; exit 3"},
            "reset command exited with status 3. Its output:\nno table",
        ),
        ({"serve": "echo 'Error: connect ECONNREFUSED 127.0.0.1:6379'; false"}, "ECONNREFUSED"),
    ],
)
def test_an_app_that_cannot_start_is_named_with_the_end_of_its_output(repo, settings, message):
    mute = "import os, socket, time; s = socket.create_server(('127.0.0.1', int(os.environ['PORT']))); time.sleep(60)"
    repo.commit({"mute.py": mute})
    with served(repo, **settings) as workspace, pytest.raises(Unavailable, match=message):
        workspace.try_services(threading.Event(), print)


def test_the_apps_output_leaves_out_the_assets_that_it_served(repo):
    repo.commit({"page.html": "", "page.css": ""})
    command = Command("for f in page.css page.html gone.css; do curl -s $GSD_APP_URL/$f; done; false")
    with served(repo, serve="python -m http.server $PORT") as workspace, workspace.view() as view:
        output = view.run(command).output
    assert re.findall(r'GET /(\S+) HTTP/1.1" (\d+)', output) == [("page.html", "200"), ("gone.css", "404")]


def test_an_app_that_hangs_up_on_options_is_seen_to_start(repo):
    repo.commit({"picky.py": PICKY})
    with served(repo, serve="python picky.py $PORT", serve_timeout=20) as workspace, workspace.view() as view:
        assert body(view.run(GET)) == "up"


@pytest.mark.parametrize("level", ["clone"], indirect=True)
def test_an_app_with_a_fixed_port_takes_turns_and_names_a_stranger_in_its_way(repo, level):
    port = free_port()
    repo.commit(APP | {"start.sh": f"python app.py {port}; sleep 60"})
    with served(repo, serve="sh start.sh", url=str(port)) as workspace:
        with workspace.view() as one, workspace.view() as other:
            assert [body(view.run(GET)) for view in (one, other, one)] == ["old 1"] * 3
        with socket.create_server(("127.0.0.1", port)), pytest.raises(Unavailable, match=f"program has port {port}"):
            workspace.try_services(threading.Event(), print)


def test_a_suite_gets_the_app_only_if_it_talks_to_it(repo):
    repo.commit(APP | {"check.sh": "env | grep -c _APP_URL; cat resets"})
    settings = {"serve": "python app.py $PORT", "reset": "echo reset >> resets"}
    with served(repo, **settings) as workspace, workspace.view() as view:
        assert run_suite(view, "sh check.sh", timeout=60).output == "0\nreset\n"
    repo.write({"tests/test_page.py": "os.environ['GSD_APP_URL']"})
    with served(repo, **settings) as workspace, workspace.view() as view:
        assert run_suite(view, "sh check.sh", timeout=60).output.startswith("1\nreset\n")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("level", ["unshare", "clone"], indirect=True)
def test_no_app_outlives_us(repo, level, number):
    repo.commit(APP | {"start.sh": f"python app.py $PORT marker-{(marker := free_port())}"})
    code = """
        import signal, sys, time
        from gsd_debug.orchestrator.api import *
        signal.signal(signal.SIGINT, signal.default_int_handler)
        Orchestrator(Project.find(), Settings(serve="sh start.sh", repro_command="sleep 300")).evidence()
    """
    with start_python(code, repo.root) as process:
        wait_until(lambda: is_running(f"marker-{marker}"))
        process.send_signal(number)
    wait_until(lambda: not is_running(f"marker-{marker}"))


def test_a_url_is_taken_as_people_type_it():
    spellings = ("3000", ":3000", "localhost:3000", "http://localhost:3000/", "HTTP://localhost:3000")
    assert {App("x", url).url_on(3000) for url in spellings} == {"http://localhost:3000"}
    assert App("x", "http://[::1]:80/api/").url_on(9) == "http://[::1]:9"
    assert (
        App("x", "3000").moved("curl localhost:3000 localhost:30001 x:3000", 9)
        == "curl localhost:9 localhost:30001 x:3000"
    )
    for wrong in ("https://shop.example.com", "ftp://localhost", "localhost:99999", "http://[::1"):
        with pytest.raises(UsageError, match="The app's URL"):
            App("x", wrong)
