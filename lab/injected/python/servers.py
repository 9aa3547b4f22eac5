"""Opens a window for each request, where a WSGI or ASGI framework or the standard library's server takes it."""

# pyright: basic
import sys
from functools import partial, wraps

from .bootstrap import after_import
from .windows import RecordingWindow, guarded, own

WSGI = {"flask.app": "Flask", "django.core.handlers.wsgi": "WSGIHandler"}
ASGI = {
    "starlette.applications": "Starlette",
    "django.core.handlers.asgi": "ASGIHandler",
    "uvicorn.middleware.proxy_headers": "ProxyHeadersMiddleware",  # Around any app that uvicorn serves.
}


def install():
    for table, patch in ((WSGI, patch_wsgi), (ASGI, patch_asgi)):
        for name, kind in table.items():
            after_import(name, lambda module, patch=patch, kind=kind: guarded(lambda: patch(getattr(module, kind))))
    after_import("wsgiref.handlers", partial(guarded, patch_wsgiref))
    after_import("http.server", partial(guarded, patch_http_server))


def begin(method, path, query, agent, loop=None):
    """None inside another request: the outermost layer has it."""
    if own():
        return None
    request = {"method": method, "path": f"{path}?{query}" if query else path, "status": 0}
    return RecordingWindow(request, is_readiness=agent == "gsd-ready", loop=loop)


def patch_wsgi(kind):
    usual = kind.__call__
    kind.__call__ = wraps(usual)(lambda self, environ, start: serve_wsgi(partial(usual, self), environ, start))


def patch_wsgiref(handlers):
    usual = handlers.BaseHandler.run
    handlers.BaseHandler.run = lambda self, application: usual(self, partial(serve_wsgi, application))


def begin_wsgi(environ):
    from urllib.parse import quote

    path = quote((environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")).encode("latin-1"), "/:@,=+")
    return begin(environ["REQUEST_METHOD"], path, environ.get("QUERY_STRING"), environ.get("HTTP_USER_AGENT"))


def serve_wsgi(application, environ, start_response):
    window = guarded(begin_wsgi, environ)
    if not window:
        return application(environ, start_response)

    def start(status, *rest, **options):
        guarded(lambda: window.answer(int(status[:3])))
        return start_response(status, *rest, **options)

    try:
        body = application(environ, start)
    except BaseException:
        window.answer(500)  # As every server does.
        window.end()
        raise
    # A server treats a list or a file in a way of its own, and neither runs any more of the project.
    if hasattr(body, "__len__") or hasattr(body, "filelike"):
        window.end()
        return body
    return StreamedBody(body, window)


class StreamedBody:
    def __init__(self, body, window):
        self.body, self.window = body, window

    def __iter__(self):
        return iter(self.body)

    def close(self):
        self.window.stop_clock()
        try:
            getattr(self.body, "close", lambda: None)()
        finally:
            self.window.end()


def begin_asgi(scope):
    path = (scope.get("raw_path") or scope["path"].encode()).decode("latin-1")
    agent = dict(scope["headers"]).get(b"user-agent", b"").decode("latin-1")
    loop = sys.modules["asyncio"].events._get_running_loop()
    return begin(scope["method"], path, scope["query_string"].decode("latin-1"), agent, loop)


def patch_asgi(kind):
    usual = kind.__call__

    @wraps(usual)
    async def call(self, scope, receive, send):
        window = scope["type"] == "http" and guarded(begin_asgi, scope)
        if not window:
            return await usual(self, scope, receive, send)

        async def overheard(message):
            window.answer(message.get("status", 0))
            await send(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                window.stop_clock()

        try:
            return await usual(self, scope, receive, overheard)
        finally:
            window.end()

    kind.__call__ = call


def patch_http_server(server):
    kind = server.BaseHTTPRequestHandler
    parse, respond = kind.parse_request, kind.send_response_only
    windows = {}  # By the handler's id, while it is inside `handle_one_request`.

    def watched(handle):
        @wraps(handle)
        def handle_one_request(self):
            # Werkzeug's lingers after the response and Django's tells no status, and their apps have a window.
            if id(self) in windows or hasattr(self, "run_wsgi") or hasattr(self, "get_environ"):
                return handle(self)
            windows[id(self)] = None
            try:
                return handle(self)
            finally:
                window = windows.pop(id(self))
                if window:
                    window.end()

        return handle_one_request

    def parse_request(self):
        is_sound = parse(self)
        if is_sound and id(self) in windows:
            windows[id(self)] = guarded(begin, self.command, self.path, "", self.headers.get("User-Agent"))
        return is_sound

    def send_response_only(self, code, message=None):
        if windows.get(id(self)):
            guarded(lambda: windows[id(self)].answer(int(code)))
        return respond(self, code, message)

    def init_subclass(subclass, **options):
        super(kind, subclass).__init_subclass__(**options)
        if "handle_one_request" in vars(subclass):
            subclass.handle_one_request = watched(subclass.handle_one_request)

    kind.handle_one_request, kind.parse_request = watched(kind.handle_one_request), parse_request
    kind.send_response_only, kind.__init_subclass__ = send_response_only, classmethod(init_subclass)
