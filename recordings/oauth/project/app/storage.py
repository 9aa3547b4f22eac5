import json


class MemoryStore:
    def __init__(self):
        self._items = {}

    def put(self, key, value):
        self._items[key] = value

    def pop(self, key):
        return self._items.pop(key, None)


class FileStore:
    def __init__(self, path):
        self._path = path

    def put(self, key, value):
        self._save({**self._load(), key: value})

    def pop(self, key):
        items = self._load()
        value = items.pop(key, None)
        self._save(items)
        return value

    def _load(self):
        return json.loads(self._path.read_text()) if self._path.exists() else {}

    def _save(self, items):
        self._path.write_text(json.dumps(items))
