"""Servers on loopback that stand between the plugin and the API server."""

import http.client
import select
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from .kube import kubeconfig


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def relay(folder, before_a_patch):
    """Yields the path of a kubeconfig whose requests are passed on, each PATCH after a call with its path."""
    config = kubeconfig()
    cluster = config["clusters"][0]["cluster"]
    token = config["users"][0]["user"]["token"]
    context = ssl.create_default_context(cafile=cluster["certificate-authority"])

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            # kubectl sends no token over plain HTTP.
            headers = {"authorization": f"Bearer {token}", "content-type": self.headers.get("content-type", "")}
            connection = http.client.HTTPSConnection("127.0.0.1", context=context)
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            self.send_response(response.status)
            self.end_headers()
            self.wfile.write(response.read())

        def do_PATCH(self):
            before_a_patch(self.path)
            self.do_GET()

    with serving(Relay) as url:
        cluster["server"] = url
        (folder / "relayed").write_text(yaml.safe_dump(config))
        yield folder / "relayed"


@contextmanager
def proxy():
    """Yields a proxy's URL, and the list of what it has been asked for. Every tunnel leads to the API server."""
    targets = []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            targets.append(self.path)
            self.send_response(200)
            self.end_headers()
            with socket.create_connection(("127.0.0.1", 443)) as server:
                other = {server: self.connection, self.connection: server}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with serving(Tunnel) as url:
        yield url, targets
