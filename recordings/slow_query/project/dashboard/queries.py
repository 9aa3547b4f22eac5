import sqlite3
from pathlib import Path

RECENT_EVENTS = "SELECT kind FROM user_events WHERE user_id = ? ORDER BY at DESC LIMIT 20"


def create_database():
    database = sqlite3.connect(":memory:")
    database.executescript(Path(__file__).with_name("schema.sql").read_text())
    return database


def recent_events(database, user_id):
    return [kind for (kind,) in database.execute(RECENT_EVENTS, (user_id,))]
