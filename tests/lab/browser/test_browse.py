"""`gsd browse` on real Chromium."""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from PIL import Image

from gsd_debug.lab.languages.inspection import inspect
from gsd_debug.lab.languages.interface.probes import Coverage, Execution, Locals, LogPoint
from gsd_debug.lab.languages.probing import run_probed
from gsd_debug.lab.workspace.view import Command
from gsd_debug.lab.workspace.workspace import open_workspace
from support.repo import GSD

pytestmark = pytest.mark.slow


def browse(shop, *arguments):
    run = shop.gsd("browse", *arguments, "--json", env={"GSD_APP_URL": shop.url})
    return run.returncode, json.loads(run.stdout)


def places(error):
    return [(frame["function"], frame["file"], frame["line"]) for frame in error["frames"]]


def test_an_uncaught_error_fails_the_visit_and_is_mapped_to_source_with_its_locals(shop, tmp_path):
    status, visit = browse(shop, "/", "expect your cart", "click text=Pay", "--screenshot", tmp_path / "page.png")
    assert (status, visit["failed_step"], visit["title"], visit["caught"]) == (1, None, "Shop", [])
    [error] = visit["errors"]
    assert error["error"] == "TypeError: Cannot read properties of undefined (reading 'cents')"
    assert places(error) == [("pay", "client/main.ts", 10), ("totalOf", "client/prices.ts", 9)]
    assert error["frames"][1]["locals"].items() >= {"item": '{name: "gift"}', "total": "250"}.items()
    assert [control["selector"] for control in visit["controls"]] == ["#pay", 'a[href="form.html"]']
    with Image.open(tmp_path / "page.png") as picture:
        assert (picture.size, len(picture.getcolors(10_000)) > 2) == ((1_280, 800), True)


def test_a_script_that_a_loader_evaluates_is_mapped_and_a_line_that_keeps_throwing_is_told_once(shop):
    _, visit = browse(shop, "/loader.html", "click text=Filter")
    [error], [caught] = visit["errors"], visit["caught"]
    assert places(error) == [("filter", "public/late.js", 9)]
    assert error["frames"][0]["locals"]["tabs"] == "{}"
    assert places(caught)[-1] == ("setting", "public/late.js", 3)


def test_every_kind_of_step_is_done_and_only_the_pages_own_faults_are_told(shop):
    steps = [
        *("click text=Details", "wait #late", "click #late", "click text=Framed", "expect 42", "click #gift"),
        *('fill text="Full name" Zoë + Ann', "fill select Large", "fill [name=day] 2026-01-02"),
        *("fill text=password x", "press Enter", "expect name=Zoë+++Ann&size=l&day=2026-01-02&gift=on by the form"),
        *("goto /form.html", "fill [type=password] hunter2", "fill input[name=name]"),
    ]
    status, visit = browse(shop, shop.url, *steps)
    assert (status, visit["failed_step"], visit["errors"], visit["url"]) == (0, None, [], "/form.html")
    assert [(each["level"], each["text"], each["place"]) for each in visit["console"]] == [
        ("warning", 'Ordering tea {size: "l"}', "public/form.html:18"),
        ("confirm", "Sure?", ""),
    ]
    assert visit["failed_requests"] == [{"method": "POST", "url": "/broken", "status": 500, "error": "no stock"}]
    assert [places(error) for error in visit["caught"]] == [[("order", "public/form.html", 21)]]
    assert [control["state"] for control in visit["controls"][:2]] == ["", "filled"]


@pytest.mark.parametrize(
    ("step", "reason"),
    [("click #under", "<button#under> is covered by <div#veil>"), ("click #off", "<button#off> is disabled")],
)
def test_a_step_that_cannot_be_done_says_why(shop, step, reason):
    run = shop.gsd("browse", f"{shop.url}/form.html", step, "goto /", "--timeout", "0.1")
    assert (run.returncode, run.stdout.splitlines()[-1]) == (1, f"The step `{step}` failed: {reason}.")
    assert run.stdout.startswith("Page: /form.html")


def test_a_page_that_never_returns_is_stopped_where_it_is(shop):
    status, visit = browse(shop, "/form.html", "click #spin", "--timeout", "1")
    assert (status, visit["failed_step"]["reason"], visit["title"]) == (1, "the page does not respond", "Details")
    assert [places(error) for error in visit["errors"]] == [[("forever", "public/form.html", 25)]]


def test_coverage_is_in_source_lines_ends_at_a_throw_and_survives_a_navigation(shop):
    command = f"gsd browse {shop.url} 'click #pay' 'goto form.html' 'click text=Send'"
    with open_workspace(shop.project) as workspace, workspace.view() as view:
        finished, measured = run_probed(view, Command(command, network=True), [Coverage(), Locals(60)])
    [execution] = measured
    assert (finished.exit_status, type(execution)) == (1, Execution)

    def lines(file, loading):
        steps = [step for step in execution.steps if step.loading == loading]
        return {line for step in steps for _, line in step.moves.get(file, ())} - {0}

    assert lines("client/prices.ts", True) == {6, 7, 8, 9}
    assert {6, 10} <= lines("client/main.ts", True)
    assert 12 not in lines("client/main.ts", True)
    assert (lines("public/form.html", False), lines("public/done.js", False)) == ({28}, {1})
    assert execution.traces[0].frames[-1].locals["total"] == "250"


def test_a_log_point_sees_into_the_page(shop):
    source = (shop.root / "client/prices.ts").read_bytes()
    at = LogPoint("client/prices.ts", source, 9, ["item", "total", "nothing"], "!item.price")
    with open_workspace(shop.project, sandbox="off") as workspace, workspace.view() as view:
        [hit] = inspect(view, Command(f"gsd browse {shop.url} 'click #pay'"), at).hits
    assert [(frame.file, frame.line) for frame in hit.stack] == [("client/main.ts", 10), ("client/prices.ts", 9)]
    failure = "<raised ReferenceError: nothing is not defined>"
    assert hit.values == {"item": '{name: "gift"}', "total": "250", "nothing": failure}


def test_a_bundle_that_was_built_from_other_files_is_named_and_not_mapped(shop):
    changes = {"client/prices.ts": b"\n\n" + (shop.root / "client/prices.ts").read_bytes()}
    with open_workspace(shop.project, sandbox="off") as workspace, workspace.view(changes) as view:
        output = view.run(Command(f"gsd browse {shop.url} 'click #pay'")).output
    assert "bundle.js was built from another version of client/prices.ts" in output, output
    assert ("(client/main.ts:10)" in output, "(client/prices.ts" in output) == (True, False)


def processes_with(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (text.encode() in path.read_bytes())
        except OSError:
            continue
    return found


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_no_process_and_no_profile_is_left(shop, ending):
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        home = Path(temporary, "home")
        home.mkdir()
        steps = ["wait #never", "--timeout", "100"] if ending else []
        env = os.environ | {"TMPDIR": temporary, "HOME": str(home)}
        with subprocess.Popen([GSD, "browse", shop.url, *steps], env=env, stdout=subprocess.DEVNULL) as run:
            if ending:
                assert soon(lambda: any(b"=renderer" in path.read_bytes() for path in processes_with(temporary)))
                run.send_signal(ending)
        assert run.returncode == {None: 0, signal.SIGINT: 130, signal.SIGKILL: -9}[ending]
        assert soon(lambda: not processes_with(temporary))
        assert [path.name for path in Path(temporary).rglob("*")] == ["home"]
