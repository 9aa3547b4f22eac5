"""The probes inside a served app, on the real frameworks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gsd_debug.lab.languages.interface.probes import Execution, Hit, LogPoint, Operations, Sampling
from support import web
from support.node import use
from support.web import BAD, GOOD, PYTHON, RECORDING, serving, with_frameworks

pytestmark = pytest.mark.slow

DJANGO = f"DJANGO_SETTINGS_MODULE=settings {PYTHON} -m"
APPS = {
    "express under tsx watch": (web.EXPRESS, "node20", "tsx watch server.ts"),
    "fastify under node --watch": (web.FASTIFY, "node24", "node --watch server.ts"),
    "next dev": (web.NEXT, "node24", "node_modules/.bin/next dev --hostname 127.0.0.1"),
    "flask": (web.FLASK, "", f"{PYTHON} app.py"),
    "fastapi with its reloader": (web.FASTAPI, "", f"{PYTHON} -m uvicorn app:app --port $PORT --reload"),
    "django with its reloader": (web.DJANGO, "", f"{DJANGO} django runserver $PORT"),
    "django under uvicorn": (
        web.DJANGO,
        "",
        f"{DJANGO} uvicorn --factory django.core.asgi:get_asgi_application --port $PORT",
    ),
    "http.server": (web.STANDARD_LIBRARY, "", "python app.py"),
    "http.server, overridden": (web.OWN_HANDLER, "", "python app.py"),
}


def start(repo, monkeypatch, name, probes):
    files, node, command = APPS[name]
    if node:
        use(monkeypatch, f"versions/{node}")
    return serving(with_frameworks(repo, files).project, command, probes)


def shop_of(name):
    return next((file, text) for file, text in APPS[name][0].items() if file.startswith("shop."))


def line_with(text, words):
    return next(number for number, line in enumerate(text.split("\n"), 1) if words in line)


def lines(execution, file):
    return {line for step in execution.steps for _, line in step.moves.get(file, ())}


@pytest.mark.parametrize("name", APPS)
def test_each_request_is_recorded_like_a_test(repo, monkeypatch, name):
    file, text = shop_of(name)
    with start(repo, monkeypatch, name, RECORDING) as app:
        assert app.get(GOOD) == (200, "found tea")
        [good] = app.requests()  # And not those that asked whether it is ready.
        assert app.get(BAD) == (500, "no filter")
        [bad] = app.requests()
        assert app.get("/report") == (200, "reported")
        [report] = app.requests()

    assert [(each.request.method, each.request.path, each.request.status) for each in (good, bad)] == [
        ("GET", GOOD, 200),
        ("GET", BAD, 500),
    ]
    assert good.request.ms > 0
    assert good.request.start_ms < bad.request.start_ms
    refusing, finding = line_with(text, "no filter"), line_with(text, "200, ")
    assert (lines(good, file) & {refusing, finding}, lines(bad, file) & {refusing, finding}) == ({finding}, {refusing})

    assert good.traces == []
    [hidden] = bad.traces
    assert hidden.error.startswith(("SyntaxError", "JSONDecodeError"))
    assert [frame.function for frame in hidden.frames[-2:]] in (["search", "parseFilter"], ["search", "parse_filter"])
    assert "<module>" not in [frame.function for frame in hidden.frames]
    assert (hidden.frames[-1].line, hidden.frames[-1].locals["trimmed"][1:-1]) == (line_with(text, "(trimmed)"), "{tea")
    [parsing] = [call for call in bad.calls if call.function.startswith("parse")]
    assert (parsing.arguments["text"][1:-1], parsing.result in ("null", "None")) == ("{tea", True)

    calling = line_with(text, "gsd-ready")
    assert [(each.statement, each.frames[-1].file, each.frames[-1].line) for each in report.issued] == [
        (f"GET http://127.0.0.1:{app.port}/price/{item}", file, calling) for item in (11, 12, 13)
    ]
    first, second, _ = report.issued
    assert 0 < first.start_ms < first.start_ms + first.ms <= second.start_ms < report.request.ms


@pytest.mark.parametrize("name", ["express under tsx watch", "flask"])
def test_start_up_requests_at_once_and_one_that_never_ends(repo, monkeypatch, name):
    file, text = shop_of(name)
    entry, source = next((file, text) for file, text in APPS[name][0].items() if not file.startswith("shop."))
    with start(repo, monkeypatch, name, RECORDING) as app:
        app.get("/other")
        measured = app.measured()
        with ThreadPoolExecutor(4) as clients:
            assert [status for status, _ in clients.map(app.get, [GOOD, BAD] * 2)] == [200, 500] * 2
        together = app.requests()
        with pytest.raises(TimeoutError):
            app.get("/spin", timeout=0.5)
        [stuck] = app.requests()

    outside = [each for each in measured if isinstance(each, Execution) and not each.request]
    assert all(step.loading for each in outside for step in each.steps)
    assert any(line_with(source, "app = ") in lines(each, entry) for each in outside)

    assert sorted((each.request.status, len(each.traces)) for each in together) == [(200, 0)] * 2 + [(500, 1)] * 2
    for each in together:
        assert line_with(text, "no filter" if each.traces else "200, ") in lines(each, file)

    assert stuck.request.status == 0
    [where] = stuck.traces
    assert where.error.startswith("Still running after")
    assert where.frames[-1].function == "spin"


@pytest.mark.parametrize("name", ["express under tsx watch", "fastapi with its reloader"])
def test_a_profile_counts_both_computing_and_waiting_and_a_log_point_ignores_readiness(repo, monkeypatch, name):
    file, text = shop_of(name)
    entry, source = next((file, text) for file, text in APPS[name][0].items() if not file.startswith("shop."))
    fallback = line_with(source, "'fine'" if "express" in name else "= answer(")
    point = LogPoint(entry, source.encode(), fallback, ["1 + 1"])
    with start(repo, monkeypatch, name, [Sampling(60), Operations(), point]) as app:
        app.get("/other")
        assert [hit.values for hit in app.measured() if isinstance(hit, Hit)] == [{"1 + 1": "2"}]
        app.get("/slow")
        [slow] = app.requests()

    def spent(function):
        first = line_with(text, f" {function}(")
        inside = [each for each in slow.samples if each.frames and each.frames[-1].file == file]
        return sum(each.ms for each in inside if 0 <= each.frames[-1].line - first <= 2)

    assert spent("crunch") > 250
    assert spent("rest") > 75
    assert sum(each.ms for each in slow.samples) == pytest.approx(slow.request.ms, rel=0.3)
