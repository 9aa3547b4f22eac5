import tempfile
import unittest
from pathlib import Path
from urllib.parse import parse_qs, urlparse

from app.server import LoginError, Server


class LoginTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.data_dir = Path(folder.name)
        self.server = Server(self.data_dir)
        self.state = parse_qs(urlparse(self.server.begin_login("/cart")).query)["state"][0]

    def test_login_returns_to_the_page(self):
        self.assertEqual(self.server.oauth_callback(self.state, "user@example.com"), "/cart")

    def test_login_during_a_deploy(self):
        deployed = Server(self.data_dir)
        self.assertEqual(deployed.oauth_callback(self.state, "user@example.com"), "/cart")

    def test_forged_state_is_refused(self):
        with self.assertRaises(LoginError):
            self.server.oauth_callback("forged", "user@example.com")

    def test_state_works_once(self):
        self.server.oauth_callback(self.state, "user@example.com")
        with self.assertRaises(LoginError):
            self.server.oauth_callback(self.state, "user@example.com")
