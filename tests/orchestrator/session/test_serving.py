import json

import pytest

from gsd_debug.lab.app.relay import listening
from gsd_debug.lab.verification import experiment
from support.apps import APP
from support.postgres import program
from support.server import call
from support.sessions import GIVE_UP, SUBMIT, UPHOLD, debug, resume

pytestmark = pytest.mark.slow

EDIT = {"path": "app.py", "old": 'f"{GREETING} {len(visits)}"', "new": "GREETING"}
REPRO = 'test "$(curl -s "$GSD_APP_URL")" = old'
NOTE = call("record_evidence", text="The count is appended", location="app.py:16")
NO_TESTS = {"test_command": None, "failing": (), "yes": True}


def report(*edits, **more):
    claim = {"summary": "The count is appended", "file": "app.py", "line": 16, "solution": "Leave it out"}
    return call("report_root_cause", **claim | more, edits=list(edits))


def test_a_debugger_serves_the_app_and_a_resumed_session_fixes_it(repo):
    repo.commit(APP)
    script = [
        call("serve", command="python nothing.py", url="http://localhost:8123"),
        call("serve", command="python app.py 8123", url="http://localhost:8123"),
        [NOTE, report(EDIT, repro_command=REPRO)],
        UPHOLD,
    ]
    first = debug(repo, script, **NO_TESTS)
    assert "can't open file" in first.requests[1].latest and "GSD_APP_URL" in first.requests[2].latest
    assert first.session.root_cause.proof == "proven" and first.session.serve == "python app.py 8123"
    assert "serve" in first.requests[0].tools and "serve" not in first.requests[-1].tools
    second = resume(repo, [[call("edit_file", **EDIT), SUBMIT]], on_root_cause="fix", yes=True)
    assert second.verdicts == [("improved", "kept")] and "GSD_APP_RESTART" in second.briefings("fixer")[0]


def test_a_saved_serve_command_needs_approval_without_a_sandbox(repo):
    repo.commit(APP)
    debug(repo, [call("serve", command="python app.py $PORT", url="8123"), GIVE_UP], sandbox="off", **NO_TESTS)
    assert "Give it with --serve" in resume(repo, [GIVE_UP], sandbox="off").notices


def test_a_server_that_we_did_not_start_is_recognised(repo):
    with listening(lambda client: None) as port:
        repo.commit(APP | {"repro.sh": f"curl -f http://127.0.0.1:{port}/"})
        found = json.loads(repo.gsd("evidence", "--repro-command", "sh repro.sh", "--json").stdout)
    assert any(f"port {port} that gsd did not start" in note and "--serve" in note for note in found["notes"])


def test_a_diagnosis_leaves_no_migration_in_the_users_database(repo, postgres, monkeypatch):
    name = postgres.new_database("CREATE TABLE events (id int)")
    monkeypatch.setenv("DATABASE_URL", postgres.url(name))
    psql = f'{program("psql")} -XqtA "$DATABASE_URL"'
    indexes = "SELECT count(*) FROM pg_indexes WHERE tablename = 'events'"
    repo.commit({"schema.sql": "SELECT;\n", "slow.sh": f'{psql} -f schema.sql && test "$({psql} -c "{indexes}")" != 0'})
    edit = {"path": "schema.sql", "old": "SELECT;", "new": "CREATE INDEX IF NOT EXISTS by_id ON events (id);"}
    script = [[call("record_evidence", text="No index"), report(edit, file="schema.sql", line=1)], UPHOLD]
    settings = NO_TESTS | {"mode": "investigate_only", "repro_command": "sh slow.sh"}

    withheld = debug(repo, script, **settings).session.root_cause
    assert (withheld.proof, withheld.experiment) == ("supported", "untested")
    assert "--copy-database" in withheld.proof_detail
    copied = debug(repo, script, copy_database=True, **settings)
    assert copied.session.root_cause.proof == "proven" and "no copy" not in copied.outcome.message
    assert postgres.sql(indexes, name) == "0" and not postgres.copies()
    allowed = debug(repo, script, allow_port=(postgres.port,), **settings)
    assert f"could reach the database {name}" in allowed.outcome.message and postgres.sql(indexes, name) == "1"


def test_a_counter_checks_last_words_are_its_own_and_a_briefing_spells_the_repro_command_once(repo):
    repo.commit(APP)
    counter = call("give_verdict", upheld=True, reason="It does", counter_commands=['curl -s "$GSD_APP_URL/other"'])
    script = [[NOTE, report(EDIT)], counter]
    played = debug(repo, script, serve="python app.py $PORT", repro_command=REPRO, **NO_TESTS)
    assert played.session.root_cause.counter_checks[0].last_words == "old"
    assert played.briefings("sceptic")[0].count(REPRO) == 1


def test_the_time_for_repeating_a_check_includes_the_apps_start(repo, monkeypatch):
    monkeypatch.setattr(experiment, "CHANCE_SECONDS", 0.5)
    repo.commit(APP)
    settings = {"serve": "sleep 0.5; python app.py $PORT", "repro_command": f"{REPRO} # random"}
    cause = debug(repo, [[NOTE, report(EDIT)], UPHOLD], **settings, **NO_TESTS).session.root_cause
    assert cause.proof == "proven" and "It passed 2 times in a row" in cause.proof_detail
