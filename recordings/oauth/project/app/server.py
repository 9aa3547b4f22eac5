import secrets
from urllib.parse import urlencode

from . import storage

AUTHORIZE_URL = "https://accounts.example.com/authorize"
REDIRECT_URL = "https://shop.example.com/oauth/callback"


class LoginError(Exception):
    pass


class Server:
    def __init__(self, data_dir):
        self.sessions = storage.FileStore(data_dir / "sessions.json")
        self.logins = storage.MemoryStore()

    def begin_login(self, return_to):
        state = secrets.token_hex(8)
        self.logins.put(state, return_to)
        return f"{AUTHORIZE_URL}?{urlencode({'redirect_uri': REDIRECT_URL, 'state': state})}"

    def oauth_callback(self, state, email):
        return_to = self.logins.pop(state)
        if return_to is None:
            raise LoginError("OAuth state parameter mismatch")
        self.sessions.put(secrets.token_hex(16), email)
        return return_to
