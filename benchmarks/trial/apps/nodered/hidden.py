import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

OPEN_FILTER = ("click #red-ui-tab-debug-link-button", "click #debug-tab-filter", "click #debug-tab-filterSelected")


def eventually(client, path, accept):
    """Flows start a moment after the server does, and after a deploy is answered."""
    deadline = time.monotonic() + 8
    while not accept(response := client.get(path, timeout=10)):
        assert time.monotonic() < deadline, f"{path} answers {response.status_code} {response.text[:200]}"
        time.sleep(0.1)


def started(app):
    client = app.client()
    eventually(client, "/api/hours", lambda response: response.ok)
    return client


def change(client, node, **properties):
    flows = [entry | properties if entry["id"] == node else entry for entry in client.get("/flows").json()]
    client.post("/flows", json=flows).raise_for_status()


def summary(client, lines, timeout=30):
    text = "\n".join(["sensor,celsius", *lines, ""])
    return client.post("/api/import", data=text, headers={"Content-Type": "text/plain"}, timeout=timeout).json()


def lost_readings(app):
    client, together, sent = started(app), threading.Barrier(12), {}

    def report(name, celsius):
        sensor = app.client()
        together.wait()
        return sensor.post(f"/api/readings/{name}", json={"celsius": celsius}).ok

    for room in ("dairy", "produce", "freezer", "dock", "cellar"):
        readings = {f"{room}{number}": number for number in range(12)}
        with ThreadPoolExecutor(12) as pool:
            accepted = list(pool.map(report, readings, readings.values()))
        sent |= readings
        stored = {name: reading["celsius"] for name, reading in client.get("/api/readings").json().items()}
        assert stored == sent, f"{len(stored)} of {len(sent)} readings are stored"
        assert all(accepted)


def slow_import(app):
    client = started(app)
    for count in (2000, 8000):
        try:
            result = summary(client, [f"room{number % 4},{number % 4}" for number in range(count)], timeout=10)
        except requests.Timeout:
            raise AssertionError(f"{count} lines took over 10 s") from None
        assert result == {f"room{room}": {"count": count // 4, "warm": 0, "mean": room} for room in range(4)}


def missing_mean(app):
    client = started(app)
    result = summary(client, ["dairy,4.5", "freezer,-18.5", "freezer,-19", "freezer,-16.5"])
    assert result["freezer"]["mean"] == -18, result
    result = summary(client, ["dock,3", "dock,-1", "yard,-2", "yard,-0.5"])
    assert (result["dock"]["mean"], result["yard"]["mean"]) == (1, -1.25), result


def ignored_deploy(app):
    client = started(app)
    change(client, "status.in", wires=[["status.closed"]])
    eventually(client, "/api/status", lambda response: response.text == "closed")
    change(client, "hours.in", url="times")
    eventually(client, "/api/times", lambda response: "06:00" in response.text)
    change(client, "hours.in", wires=[["status.open"]])
    eventually(client, "/api/times", lambda response: response.text == "open")


def dead_filter(app):
    client = started(app)
    app.browse("/", "wait .node", *OPEN_FILTER, "wait #debug-filter-node-list-node-report_debug")
    subflow = {"id": "audit", "type": "subflow", "name": "Audit", "in": [], "out": []}
    debug = {"id": "audit.debug", "type": "debug", "z": "audit", "active": True, "x": 100, "y": 100, "wires": []}
    client.post("/flows", json=[*client.get("/flows").json(), subflow, debug]).raise_for_status()
    app.browse("/", "wait .node", *OPEN_FILTER, "wait #debug-filter-node-list-node-import_debug")


def works(app):
    client = started(app)
    assert client.get("/api/status").text == "open"
    for name, celsius in (("dairy", 4), ("dock", 12)):
        assert client.post(f"/api/readings/{name}", json={"celsius": celsius}).ok
    app.restart()
    client = started(app)
    stored = client.get("/api/readings").json()
    assert stored == {"dairy": {"celsius": 4, "warm": False}, "dock": {"celsius": 12, "warm": True}}
    result = summary(client, ["dairy,4.5", "dock,12", "dairy,3.5"])
    assert result == {"dairy": {"count": 2, "warm": 0, "mean": 4}, "dock": {"count": 1, "warm": 1, "mean": 12}}
    change(client, "hours.in", wires=[["status.closed"]])
    eventually(client, "/api/hours", lambda response: response.text == "closed")
    flows = [entry for entry in client.get("/flows").json() if entry["id"] != "check.debug"]
    client.post("/flows", json=flows).raise_for_status()
    app.browse("/", "wait .node", *OPEN_FILTER, "wait #debug-filter-node-list-node-report_debug")
