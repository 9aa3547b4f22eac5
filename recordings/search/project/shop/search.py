def find_products(database, query):
    rows = database.execute(f"SELECT name FROM products WHERE name LIKE '%{query}%' ORDER BY name")
    return [name for (name,) in rows]
