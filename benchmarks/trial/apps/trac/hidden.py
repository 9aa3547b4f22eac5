import re
import time
from concurrent.futures import ThreadPoolExecutor

import requests


def logged_in(app, name):
    client = app.client()
    client.get("/shop/login", auth=(name, name)).raise_for_status()
    return client


def value(page, name):
    field = re.search(rf'<input[^>]*name="{name}"[^>]*>', page)[0]
    return re.search(r'value="([^"]*)"', field)[1]


def choices(page, name):
    select = re.search(rf'<select[^>]*name="{name}".*?</select>', page, re.S)[0]
    return set(re.findall(r'value="([^"]+)"', select))


def comment_form(client, ticket, text):
    page = client.get(f"/shop/ticket/{ticket}").text
    form = {name: value(page, name) for name in ("__FORM_TOKEN", "start_time", "view_time")}
    return form | {"comment": text, "action": "leave", "submit": "Submit changes"}


def comment(client, ticket, text):
    response = client.post(f"/shop/ticket/{ticket}", data=comment_form(client, ticket, text), allow_redirects=False)
    assert response.is_redirect, response.status_code


def comment_numbers(client, ticket):
    return re.findall(r'id="comment:(\d+)"', client.get(f"/shop/ticket/{ticket}").text)


def save_preferences(client, **fields):
    token = value(client.get("/shop/prefs").text, "__FORM_TOKEN")
    client.post("/shop/prefs", data={"__FORM_TOKEN": token, "action": "save", **fields}).raise_for_status()


def shown_comments(client, ticket):
    page = client.get(f"/shop/ticket/{ticket}").text
    bodies = re.findall(r'<div class="comment searchable">(.*?)</div>', page, re.S)
    return [" ".join(re.sub(r"<[^>]*>", "", body).split()) for body in bodies]


def stray_comments(app):
    client, tickets = app.client(), (5, 7, 2, 10)
    for ticket in tickets:
        comment(client, ticket, "\n\n".join(f"Note {ticket}.{line} on #1, #4 and #6." for line in range(40)))
    quiet = {ticket: shown_comments(client, ticket) for ticket in tickets}
    assert all(f"Note {ticket}.39" in quiet[ticket][-1] for ticket in tickets)

    def read(ticket):
        reader = app.client()
        for _ in range(6):
            shown = shown_comments(reader, ticket)
            assert shown == quiet[ticket], f"ticket {ticket} shows {[text[:80] for text in shown]}"

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read, tickets * 2))


def slow_ticket(app):
    client = app.client()

    def seconds(ticket, text):
        start = time.monotonic()
        try:
            assert text in client.get(f"/shop/ticket/{ticket}", timeout=20).text
        except requests.Timeout:
            raise AssertionError(f"ticket {ticket} did not open in 20 s") from None
        return time.monotonic() - start

    seconds(5, "VAT")
    limit = 1.5 + 3 * seconds(5, "VAT")
    assert any(seconds(9, "93105528") < limit for _ in range(2)), "ticket 9 is slow"
    comment(client, 2, "It was parcel #17-1900000000.")
    assert any(seconds(2, "1900000000") < limit for _ in range(2)), "ticket 2 is slow"


def unsaved_preferences(app):
    for user, name in (("alice", "Alice A"), ("bob", "Bob B"), ("bob", "Bob C")):
        client = logged_in(app, user)
        save_preferences(client, name=name, email=f"{user}@example.net")
        page = client.get("/shop/prefs").text
        assert value(page, "name") == name, f"the name is still {value(page, 'name')}"
        assert value(page, "email") == f"{user}@example.net"
    app.restart()
    assert value(logged_in(app, "alice").get("/shop/prefs").text, "name") == "Alice A"


def returning_component(app):
    client, admin = app.client(), logged_in(app, "admin")
    client.get("/shop/ticket/3")
    offered = choices(client.get("/shop/newticket").text, "field_component")
    assert offered == {"billing", "storefront", "warehouse"}, offered
    token = value(admin.get("/shop/admin/ticket/components").text, "__FORM_TOKEN")
    admin.post("/shop/admin/ticket/components", data={"__FORM_TOKEN": token, "remove": "1", "sel": "warehouse"})
    client.get("/shop/ticket/2")
    offered = choices(client.get("/shop/newticket").text, "field_component")
    assert offered == {"billing", "storefront"}, offered


def remove_filter(app, query, field, summary):
    app.browse(f"/shop/query?{query}", f"click #filters tr.{field} input[type=button]", "click [name=update]", summary)


def stuck_filter(app):
    remove_filter(app, "status=new&reported_via=phone", "reported_via", "expect Search ignores accents")
    remove_filter(app, "status=new&found_in_build=100", "found_in_build", "expect Voucher field is too narrow")


def works(app):
    client = app.client()
    comment(client, 4, "Like #1, and perhaps #5-7.")
    comment(client, 4, "Confirmed.")
    assert comment_numbers(client, 4) == ["1", "2"]
    page = client.get("/shop/ticket/4").text
    assert 'href="/shop/ticket/1"' in page
    assert 'href="/shop/query?id=5-7"' in page
    assert "fax gateway" in choices(client.get("/shop/ticket/3").text, "field_component")
    assert {"billing", "storefront"} <= choices(client.get("/shop/newticket").text, "field_component")
    for name in ("Carol", "Carol C"):
        save_preferences(client, name=name, email="carol@example.org")
        assert value(client.get("/shop/prefs").text, "name") == name
    assert value(logged_in(app, "bob").get("/shop/prefs").text, "name") == "Bob"
    found = client.get("/shop/query?status=new&reported_via=phone").text
    assert "Labels print upside down" in found
    assert "Search ignores accents" not in found
    remove_filter(app, "status=new&component=billing", "component", "expect Search ignores accents")
