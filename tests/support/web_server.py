import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        site.requests.append(self)
        page = site.pages.get(self.path)
        with suppress(ConnectionError):
            if site.login and self.headers["Authorization"] != f"Basic {b64encode(site.login.encode()).decode()}":
                self.reply(status=401)
            elif page is None:
                self.reply(status=404)
            elif callable(page):
                page(self)
            else:
                self.reply(page)

    do_POST = do_GET

    def reply(self, body=b"", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site:
    """A customer's web server. A page is its body, or a function that calls `request.reply`."""

    def __init__(self, tls=None):
        self.pages, self.requests, self.login = {}, [], ""
        # Pages that must hang wait for this.
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
