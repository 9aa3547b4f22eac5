import unittest

from dashboard.queries import create_database, recent_events


class RecentEventsTest(unittest.TestCase):
    def test_newest_first(self):
        database = create_database()
        self.addCleanup(database.close)
        events = [(1, "login", "2026-03-01"), (2, "login", "2026-03-02"), (1, "export", "2026-03-03")]
        database.executemany("INSERT INTO user_events (user_id, kind, at) VALUES (?, ?, ?)", events)
        self.assertEqual(recent_events(database, 1), ["export", "login"])
