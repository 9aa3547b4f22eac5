"""Create a development environment in var/shop, with accounts and some tickets."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trac.env import Environment
from trac.perm import PermissionSystem
from trac.ticket.model import Component, Ticket
from trac.web.session import DetachedSession
from trac.wiki.model import WikiPage

USERS = ["alice", "bob", "admin"]
COMPONENTS = ["billing", "storefront", "warehouse"]
OPTIONS = [
    ("project", "name", "Shop"),
    ("header_logo", "src", "common/trac_banner.png"),
    ("logging", "log_type", "file"),
    ("logging", "log_level", "INFO"),
    ("ticket-custom", "reported_via", "select"),
    ("ticket-custom", "reported_via.options", "web|phone|mail"),
    ("ticket-custom", "customer", "text"),
    ("ticket-custom", "found_in_build", "text"),
]
# Summary, component, how it was reported, comments.
TICKETS = [
    ("Basket forgets its items", "storefront", "web", ["Only after a day away.", "The cookie expires too soon."]),
    ("Labels print upside down", "warehouse", "phone", ["Only on the printer at dock 2."]),
    ("Order confirmations arrive twice", "fax gateway", "mail", ["The retry did not check for a receipt."]),
    ("Search ignores accents", "storefront", "web", []),
    ("VAT is rounded per line", "billing", "mail", ["It should be rounded once, on the total.", "See also #9."]),
    ("Stock count goes below zero", "warehouse", "phone", ["Two pickers took the last box."]),
    ("Photos load slowly on phones", "storefront", "web", ["We send the full size. Related: #1, #4."]),
    ("Returns need a reason field", "warehouse", "web", []),
    (
        "Credit note shows the wrong address",
        "billing",
        "phone",
        ["Which one?", "For invoice #2024-93105528.", "Thanks."],
    ),
    ("Reminders go out on Sundays", "billing", "mail", ["They should wait until Monday."]),
    ("Voucher field is too narrow", "storefront", "web", ["Codes have 16 characters now."]),
    ("Pick list is not sorted by aisle", "warehouse", "mail", []),
]


def add_users(env):
    lines = []
    for name in USERS:
        digest = base64.b64encode(hashlib.sha1(name.encode()).digest()).decode()
        lines.append(f"{name}:{{SHA}}{digest}\n")
        session = DetachedSession(env, name)
        session["name"], session["email"] = name.title(), f"{name}@example.org"
        session.save()
    Path("var/htpasswd").write_text("".join(lines))
    PermissionSystem(env).grant_permission("admin", "TRAC_ADMIN")
    for action in ("TICKET_CREATE", "TICKET_MODIFY", "TICKET_BATCH_MODIFY"):
        PermissionSystem(env).grant_permission("anonymous", action)


def add_tickets(env):
    for component in list(Component.select(env)):
        component.delete()
    for name in COMPONENTS:
        component = Component(env)
        component.name, component.owner = name, "bob"
        component.insert()
    for index, (summary, component, via, comments) in enumerate(TICKETS):
        when = datetime(2024, 3, 1, 9, tzinfo=UTC) + timedelta(days=index)
        ticket = Ticket(env)
        ticket.populate({"summary": summary, "component": component, "reported_via": via, "status": "new"})
        ticket.populate({"reporter": USERS[index % 2], "found_in_build": str(100 + index // 3)})
        ticket.insert(when)
        for number, comment in enumerate(comments, 1):
            ticket.save_changes(USERS[(index + number) % 2], comment, when + timedelta(hours=number))


def main():
    Path("var").mkdir()
    env = Environment(str(Path("var/shop").resolve()), create=True, options=OPTIONS)
    with env.db_transaction:
        add_users(env)
        add_tickets(env)
        page = WikiPage(env, "WikiStart")
        page.text = "= Shop =\n\nThe [query:status=new open tickets] of the shop.\n"
        page.save("admin", "First version")


if __name__ == "__main__":
    main()
