def ids(app, path):
    answer = app.client().get(path)
    assert answer.ok, answer.status_code
    return [record["id"] for record in answer.json()]


def missing_products(app):
    assert ids(app, "/products?stock_lte=5") == [2, 3, 5]
    sample = app.client().post("/products", json={"name": "Sample", "price": 0, "stock": 50}).json()["id"]
    assert ids(app, "/products?price_lte=10") == [2, sample]
    assert ids(app, "/products?price=0") == [sample]


def works(app):
    assert ids(app, "/products?category=living") == [4, 5]
    assert ids(app, "/products?stock_gte=6") == [1, 4]
    assert ids(app, "/products?colour=green") == [4]
    assert ids(app, "/products?name_like=^t") == [1, 5]
    assert ids(app, "/customers/1/orders?paid=true") == [1, 3]
    assert app.client().patch("/products/2", json={"stock": 30}).ok
    assert ids(app, "/products?stock_gte=20") == [2]
