"""Make var/shop.db for development."""

import random
import sqlite3
from datetime import date, timedelta
from pathlib import Path

SCHEMA = """
create table customers (id integer primary key, name text, country text);
create table products (id integer primary key, name text, price real);
create table orders (
    id integer primary key,
    placed text,
    customer_id integer references customers(id),
    product_id integer references products(id),
    quantity integer,
    status text
);
"""
PRODUCTS = ["Kettle", "Teapot", "Mug", "Tray", "Grinder", "Scale", "Filter", "Jug"]

pick = random.Random(7)
customers = [(n, f"Customer {n}", pick.choice(["DE", "FR", "NL", "UK"])) for n in range(1, 601)]
products = [(n, name, pick.randrange(400, 6000) / 100) for n, name in enumerate(PRODUCTS, 1)]
orders = [
    (
        n,
        str(date(2024, 1, 1) + timedelta(days=n // 7)),
        None if n % 53 == 0 else pick.randint(1, n // 4 + 1 if n < 2396 else 600),
        pick.randint(1, len(products)),
        pick.randint(1, 5),
        pick.choice(["paid", "shipped", "shipped", "returned"]),
    )
    for n in range(1, 2401)
]

Path("var").mkdir(exist_ok=True)
with sqlite3.connect("var/shop.db") as db:
    db.executescript(SCHEMA)
    db.executemany("insert into customers values (?, ?, ?)", [row for row in customers if row[0] % 97])
    db.executemany("insert into products values (?, ?, ?)", products)
    db.executemany("insert into orders values (?, ?, ?, ?, ?, ?)", orders)
