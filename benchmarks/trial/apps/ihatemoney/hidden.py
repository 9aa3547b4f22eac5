import re


def submit(client, path, **fields):
    token = re.search(r'name="csrf_token"[^>]*value="([^"]+)"', client.get(path).text)[1]
    response = client.post(path, data={"csrf_token": token, **fields})
    assert response.status_code == 200 and response.history, f"{path} did not take the form"


def visitor(app, *projects):
    client = app.client()
    for project in projects:
        submit(client, f"/authenticate?project_id={project}", id=project, password=f"{project}-code")
    return client


def api(app, project, part):
    return app.client().get(f"/api/projects/{project}/{part}", auth=(project, f"{project}-code")).json()


def add_bill(app, client, project, payer):
    ids = {member["name"]: member["id"] for member in api(app, project, "members")}
    fields = {"date": "2025-04-01", "what": "Snacks", "amount": "12", "original_currency": "XXX"}
    submit(client, f"/{project}/add", payer=ids[payer], payed_for=list(ids.values()), **fields)


def offered_payer(client, project):
    menu = re.search(r'<select[^>]*name="payer".*?</select>', client.get(f"/{project}/").text, re.DOTALL)[0]
    options = re.findall(r"<option([^>]*)>([^<]*)", menu)
    return next((name for attributes, name in options if "selected" in attributes), options[0][1])


def wrong_payer(app):
    client = visitor(app, "flat", "trip")
    add_bill(app, client, "flat", "carol")
    add_bill(app, client, "trip", "dave")
    assert (offered := offered_payer(client, "flat")) == "carol", f"the flat offers {offered}"
    add_bill(app, client, "flat", "bob")
    assert (offered_payer(client, "flat"), offered_payer(client, "trip")) == ("bob", "dave")


def works(app):
    client = visitor(app, "flat")
    for payer in ("carol", "bob"):
        add_bill(app, client, "flat", payer)
        assert offered_payer(client, "flat") == payer
    assert len(api(app, "flat", "bills")) == 5
    assert len(api(app, "trip", "bills")) == 3
    assert "Snacks" in client.get("/flat/").text
    assert "Cabin" not in client.get("/trip/").text
