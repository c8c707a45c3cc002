"""An identity provider on loopback, which publishes its key and gives anyone a token for alice."""

import base64
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AUDIENCE = "the-cluster"
ISSUER = "the-provider"


class Provider:
    """Signs with an RSA key file, as most providers do."""

    def __init__(self, key_file):
        self._key_file = key_file
        answers = {"/keys": self._key_set(), "/token": {"access_token": self.token()}}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = json.dumps(answers[self.path]).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.keys_url, self.token_url = (
            f"http://127.0.0.1:{self._server.server_port}{path}" for path in answers
        )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def token(self):
        now = int(time.time())
        claims = {"sub": "alice", "iss": ISSUER, "aud": AUDIENCE, "iat": now, "exp": now + 7200}
        parts = ({"alg": "RS256", "kid": "only"}, claims)
        signed = ".".join(_encode(json.dumps(part).encode()) for part in parts)
        signature = _openssl("dgst", "-sha256", "-sign", self._key_file, data=signed.encode())
        return f"{signed}.{_encode(signature)}"

    def _key_set(self):
        _, modulus = _openssl("rsa", "-in", self._key_file, "-noout", "-modulus").split(b"=")
        key = {"kty": "RSA", "kid": "only", "use": "sig", "alg": "RS256", "e": "AQAB"}
        return {"keys": [key | {"n": _encode(bytes.fromhex(modulus.decode()))}]}


def _openssl(*arguments, data=b""):
    command = ["openssl", *arguments]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def _encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
