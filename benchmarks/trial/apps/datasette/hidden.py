import csv
import io
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import requests

PAGES = ["/shop/orders", "/shop", "/shop/products.json", "/"]


def table(client, path):
    response = client.get(path)
    assert response.status_code == 200, response.status_code
    return list(csv.DictReader(io.StringIO(response.text)))


def short_export(app):
    client = app.client()
    rows = table(client, "/shop/orders.csv?_labels=on&_stream=on&_size=max")
    assert len(rows) == 2400, f"{len(rows)} of 2400 orders"

    # Other data, since mending the seeded rows is no fix.
    with closing(sqlite3.connect(app.root / "var/shop.db")) as db, db:
        db.execute("update orders set product_id = 99 where id = 2")
    rows = table(client, "/shop/orders.csv?_labels=on&_size=3")
    assert [row["id"] for row in rows] == ["1", "2", "3"]
    assert rows[1]["product_id"] == "99"
    assert rows[1]["quantity"].isdigit() and rows[1]["status"] in ("paid", "shipped", "returned")
    assert rows[2]["product_id_label"]


def deploy_errors(app):
    statuses, done = [], threading.Event()

    def visit(path):
        client = app.client()
        while not done.is_set():
            with suppress(requests.RequestException):  # The server is down, or went down in mid-answer.
                statuses.append(client.get(path).status_code)
            time.sleep(0.01)

    for _ in range(4):
        done.clear()
        with ThreadPoolExecutor(12) as pool:
            for path in PAGES * 3:
                pool.submit(visit, path)
            try:
                app.restart()
            finally:
                done.set()
        assert set(statuses) <= {200}, f"visitors got {sorted(set(statuses))}"
    assert statuses


def works(app):
    client = app.client()
    assert all(client.get(path).status_code == 200 for path in PAGES)
    assert "orders" in client.get("/shop").text
    assert len(table(client, "/shop/orders.csv?_stream=on&_size=max")) == 2400
    names = {row["id"]: row["name"] for row in table(client, "/shop/products.csv")}
    rows = table(client, "/shop/orders.csv?_labels=on&_size=60")
    assert len(rows) == 60
    assert all(row["product_id_label"] == names[row["product_id"]] for row in rows)
    assert client.get("/shop.json?sql=select+count(*)+from+products").json()["rows"] == [[8]]
    assert client.get("/shop/nothing").status_code == 404
