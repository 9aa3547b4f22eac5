import base64
import time

ALICE = ("alice", "wonderland")


def listed(app, **options):
    answer = app.client().get("/-/verdaccio/packages", **options)
    assert answer.ok, answer.status_code
    return [package["name"] for package in answer.json()]


def home_outage(app):
    names = listed(app)
    assert len(set(names)) == 2700 and not any(name.startswith("internal-") for name in names), len(names)
    token = app.client().post("/-/verdaccio/login", json={"username": ALICE[0], "password": ALICE[1]}).json()["token"]
    time.sleep(2)  # A new token is not valid for its first second.
    assert len(set(listed(app, headers={"Authorization": f"Bearer {token}"}))) == 3000
    assert app.client().get("/billing-cart-api").ok


def works(app):
    client = app.client()
    assert client.get("/").ok
    assert client.get("/billing-account-api").json()["dist-tags"] == {"latest": "1.0.0"}
    assert client.get("/internal-tax-ui").status_code in (401, 403)
    assert client.get("/internal-tax-ui", auth=ALICE).ok
    release = {"name": "kettle", "version": "1.0.0", "dist": {"tarball": f"{app.url}/kettle/-/kettle-1.0.0.tgz"}}
    package = {
        "name": "kettle",
        "versions": {"1.0.0": release},
        "dist-tags": {"latest": "1.0.0"},
        "_attachments": {"kettle-1.0.0.tgz": {"data": base64.b64encode(b"steam").decode(), "length": 5}},
    }
    assert client.put("/kettle", json=package, auth=ALICE).ok
    assert client.get("/kettle/-/kettle-1.0.0.tgz").content == b"steam"
