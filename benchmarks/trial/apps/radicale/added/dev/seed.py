"""Fill var/ with calendars and address books for development."""

from radicale import config, storage
from radicale.item import Item
from radicale.item.filter import TIMESTAMP_MAX, TIMESTAMP_MIN

EVENTS = {
    "alice": [
        ("Team meeting", "DTSTART:20250303T090000Z", "DURATION:PT30M", "RRULE:FREQ=WEEKLY;COUNT=12"),
        ("Dentist", "DTSTART:20250306T140000Z", "DTEND:20250306T150000Z"),
        ("Trade fair", "DTSTART:20250310T080000Z", "DURATION:P3D", "LOCATION:Hall 4"),
        ("Dinner", "DTSTART:20250311T180000Z", "DURATION:PT2H"),
        ("Holiday", "DTSTART;VALUE=DATE:20250414", "DTEND;VALUE=DATE:20250419"),
    ],
    "bob": [("Football", "DTSTART:20250305T170000Z", "DTEND:20250305T183000Z", "RRULE:FREQ=WEEKLY;COUNT=20")],
    "carol": [("Budget review", "DTSTART:20250320T100000Z", "DURATION:PT1H")],
}


def text(*lines):
    return "".join(f"{line}\r\n" for line in lines)


def event(path, summary, *lines):
    uid = summary.lower().replace(" ", "-")
    body = ["BEGIN:VEVENT", f"UID:{uid}", "DTSTAMP:20250201T120000Z", f"SUMMARY:{summary}", *lines, "END:VEVENT"]
    calendar = text("BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//dev//EN", *body, "END:VCALENDAR")
    return Item(collection_path=path, text=calendar)


def contact(path, name):
    uid = name.lower().replace(" ", "-")
    body = [f"UID:{uid}", f"FN:{name}", f"N:;{name};;;", f"EMAIL:{uid}@example.com"]
    card = text("BEGIN:VCARD", "VERSION:3.0", *body, "END:VCARD")
    always = (TIMESTAMP_MIN, TIMESTAMP_MAX)
    return Item(collection_path=path, text=card, uid=uid, name="VCARD", component_name="", time_range=always)


settings = config.load([("dev/radicale.conf", False)])
settings.update({"storage": {"_filesystem_fsync": "False"}}, "seed", privileged=True)
store = storage.load(settings)


def create(path, tag, items):
    store.create_collection(f"/{path}/", items, {"tag": tag, "D:displayname": path.split("/")[1].title()})


with store.acquire_lock("w"):
    for user, events in EVENTS.items():
        calendar, contacts = f"{user}/calendar", f"{user}/contacts"
        create(calendar, "VCALENDAR", [event(calendar, *fields) for fields in events])
        create(contacts, "VADDRESSBOOK", [contact(contacts, other.title()) for other in EVENTS if other != user])
    create("alice/directory", "VADDRESSBOOK", [contact("alice/directory", f"Employee {n}") for n in range(1, 3001)])
