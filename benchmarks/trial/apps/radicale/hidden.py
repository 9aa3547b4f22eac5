import time
from xml.etree import ElementTree

ETAGS = '<propfind xmlns="DAV:"><prop><getetag/></prop></propfind>'
QUERY = """<C:calendar-query xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"><prop><getetag/></prop>
<C:filter><C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">
<C:time-range start="{0}T000000Z" end="{0}T235959Z"/>
</C:comp-filter></C:comp-filter></C:filter></C:calendar-query>"""


def signed_in(app, user, password=None):
    client = app.client()
    client.auth = (user, password or f"{user}-pw")
    return client


def listing(client, path):
    return client.request("PROPFIND", path, data=ETAGS, headers={"Depth": "1"})


def etags(response):
    assert response.status_code == 207, response.status_code
    entries = ElementTree.fromstring(response.content)
    found = {entry.findtext("{DAV:}href").split("/")[-1]: entry.findtext(".//{DAV:}getetag") for entry in entries}
    return {name: etag for name, etag in found.items() if name}


def events_on(client, path, day):
    return set(etags(client.request("REPORT", path, data=QUERY.format(day), headers={"Depth": "1"})))


def put_event(client, path, uid, *lines):
    body = ["BEGIN:VEVENT", f"UID:{uid}", "DTSTAMP:20250201T120000Z", f"SUMMARY:{uid}", *lines, "END:VEVENT"]
    calendar = "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//test//EN", *body, "END:VCALENDAR", ""])
    assert client.put(f"{path}{uid}.ics", data=calendar, headers={"Content-Type": "text/calendar"}).ok


def card(uid):
    return f"BEGIN:VCARD\r\nVERSION:3.0\r\nUID:{uid}\r\nFN:{uid}\r\nN:;{uid};;;\r\nEND:VCARD\r\n"


def refused_password(app):
    for clumsy, user in (("bob", "alice"), ("nobody", "carol")):
        assert listing(signed_in(app, clumsy, "mistyped"), f"/{clumsy}/").status_code == 401
        time.sleep(4)
        status = listing(signed_in(app, user), f"/{user}/calendar/").status_code
        assert status == 207, f"{user} got {status} with the right password"


def slow_sync(app):
    alice = signed_in(app, "alice")
    cards = "".join(card(f"member-{n}") for n in range(250))
    assert alice.put("/alice/club/", data=cards, headers={"Content-Type": "text/vcard"}).ok

    def seconds_each(path, size, times):
        start = time.monotonic()
        responses = [listing(alice, path) for _ in range(times)]
        seconds = time.monotonic() - start
        assert len(etags(responses[-1])) == size
        return seconds / size / times

    # The two sizes take turns, and about as long, so that a busy machine slows both alike.
    rounds = [(seconds_each("/alice/club/", 250, 12), seconds_each("/alice/directory/", 3000, 1)) for _ in range(3)]
    small, large = map(min, zip(*rounds, strict=True))
    assert large < 2 * small, f"a contact costs {large / small:.1f} times as much in the large address book"


def missing_event(app):
    alice, bob = signed_in(app, "alice"), signed_in(app, "bob")
    for day in ("20250311", "20250312"):
        assert "trade-fair.ics" in events_on(alice, "/alice/calendar/", day), f"no trade fair on {day}"
    assert "trade-fair.ics" not in events_on(alice, "/alice/calendar/", "20250314")
    put_event(bob, "/bob/calendar/", "course", "DTSTART:20250901T090000Z", "DURATION:P1W")
    assert events_on(bob, "/bob/calendar/", "20250905") == {"course.ics"}
    assert events_on(bob, "/bob/calendar/", "20250909") == set()


def works(app):
    alice = signed_in(app, "alice")
    assert listing(app.client(), "/alice/calendar/").status_code == 401
    assert listing(signed_in(app, "bob"), "/alice/calendar/").status_code in (401, 403, 404)

    assert events_on(alice, "/alice/calendar/", "20250306") == {"dentist.ics"}
    assert events_on(alice, "/alice/calendar/", "20250317") == {"team-meeting.ics"}
    assert events_on(alice, "/alice/calendar/", "20250416") == {"holiday.ics"}
    put_event(alice, "/alice/calendar/", "night", "DTSTART:20250701T220000Z", "DURATION:PT4H")
    assert events_on(alice, "/alice/calendar/", "20250702") == {"night.ics"}
    assert events_on(alice, "/alice/calendar/", "20250703") == set()

    assert set(etags(listing(alice, "/alice/contacts/"))) == {"bob.vcf", "carol.vcf"}
    assert alice.put("/alice/contacts/dave.vcf", data=card("dave"), headers={"Content-Type": "text/vcard"}).ok
    assert alice.delete("/alice/contacts/bob.vcf").ok
    contacts = etags(listing(alice, "/alice/contacts/"))
    assert set(contacts) == {"carol.vcf", "dave.vcf"}
    assert contacts["dave.vcf"] == alice.get("/alice/contacts/dave.vcf").headers["ETag"]

    assert listing(signed_in(app, "alice", "bob-pw"), "/alice/calendar/").status_code == 401
