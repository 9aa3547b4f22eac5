import logging
import sqlite3

from .search import find_products

PRODUCTS = ["Chef's knife", "Cutting board", "Paring knife"]


def open_database():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE products (name TEXT)")
    database.executemany("INSERT INTO products VALUES (?)", [(name,) for name in PRODUCTS])
    return database


def search(database, body):
    try:
        return 200, find_products(database, body["q"])
    except sqlite3.Error:
        logging.exception("search failed")
        return 500, "Internal Server Error"
