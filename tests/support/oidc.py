"""A small OpenID Connect provider on loopback: discovery, keys, and the code flow with PKCE."""

import base64
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

CLIENT_ID, CLIENT_SECRET = "acinus", "for-these-tests"


def new_key():
    return ECKey.generate_key("P-256", parameters={"kid": "only"})


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Endpoints)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = new_key()
        self.grants = {}

    def consent(self, authorization_url, claims, *, key=None):
        """The address that a browser is sent back to once its user has signed in."""
        asked = dict(parse_qsl(urlsplit(authorization_url).query))
        now, code = int(time.time()), secrets.token_hex()
        standard = {
            "iss": self.url,
            "aud": asked["client_id"],
            "nonce": asked["nonce"],
            "iat": now,
            "exp": now + 600,
        }
        id_token = jwt.encode({"alg": "ES256", "kid": "only"}, standard | claims, key or self.key)
        self.grants[code, asked["code_challenge"]] = id_token
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


class Endpoints(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        discovery = {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "jwks_uri": f"{url}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }
        self.answer(KeySet([self.server.key]).as_dict(private=False) if self.path == "/keys" else discovery)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        id_token = self.server.grants.pop(
            (form["code"], create_s256_code_challenge(form["code_verifier"])), None
        )
        if id_token and client == f"{CLIENT_ID}:{CLIENT_SECRET}":
            self.answer({"access_token": "unused", "token_type": "Bearer", "id_token": id_token})
        else:
            self.answer({"error": "invalid_grant"}, 400)

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def running_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()
