import time
from contextlib import suppress
from urllib.parse import quote

API = "/recipes/default/tiddlers/"


def save(app, title, **tiddler):
    answer = app.client().put(
        API + quote(title), json={"title": title, **tiddler}, headers={"X-Requested-With": "TiddlyWiki"}
    )
    assert answer.ok, answer.status_code


def load(app, title):
    return app.client().get(API + quote(title)).json()


def page(app, title):
    answer = app.client().get("/" + quote(title), timeout=20)
    assert answer.ok, answer.status_code
    return answer.text


def restart_once_written(app, title):
    """The server writes in the background, in order, and a restart kills it. So save one more and wait for that."""
    save(app, title, text="the last one")
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            if any(b"the last one" in file.read_bytes() for file in app.root.glob("var/**/*") if file.is_file()):
                break
        time.sleep(0.1)
    time.sleep(1.5)  # A second save of one tiddler is held back for a second.
    app.restart()


def frozen_page(app):
    checklist = page(app, "Release checklist")
    assert all(words in checklist for words in ("canary", "until the evening", "roll back")), checklist
    for title, text in {
        "Inline": "From draft to review --> done. Then <!-- private remark --> celebrate.",
        "Block": "Start here\n\nFrom draft to review --> done.\n\n<!-- private remark -->\n\nThen celebrate.",
    }.items():
        save(app, title, text=text)
        shown = page(app, title)
        assert shown.count("done.") == 1 and "celebrate" in shown and "private remark" not in shown, shown


def lost_field(app):
    party = {"venue": "Roof", "# of guests": "40"}
    save(app, "Summer party", text="Bring a salad.", fields=party)
    save(app, "Printer", text="Out of toner.", type="text/plain", fields={"#ticket": "77"})
    restart_once_written(app, "Marker")
    assert party.items() <= load(app, "Summer party")["fields"].items(), load(app, "Summer party")
    assert load(app, "Printer").get("fields", {}).get("#ticket") == "77", load(app, "Printer")


def works(app):
    assert "Team notes" in app.client().get("/").text
    onboarding = page(app, "Onboarding")
    assert "<strong>noon</strong>" in onboarding and "Ask alice" not in onboarding
    save(app, "Menu", text="Soup <!-- check the price --> and bread", tags="Events", fields={"cook": "bob"})
    menu = page(app, "Menu")
    assert "and bread" in menu and "check the price" not in menu
    restart_once_written(app, "Marker")
    assert load(app, "Menu")["fields"]["cook"] == "bob"
    assert "kitchen" in load(app, "Book club")["text"]
