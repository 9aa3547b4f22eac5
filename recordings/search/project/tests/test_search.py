import unittest

from shop import api


class SearchTest(unittest.TestCase):
    def setUp(self):
        self.database = api.open_database()
        self.addCleanup(self.database.close)

    def test_finds_by_part_of_the_name(self):
        self.assertEqual(api.search(self.database, {"q": "knife"}), (200, ["Chef's knife", "Paring knife"]))

    def test_finds_nothing(self):
        self.assertEqual(api.search(self.database, {"q": "spoon"}), (200, []))
