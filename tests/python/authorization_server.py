"""An OAuth authorization server on loopback, whose one user approves everything."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode

from loopback import WebServer
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route


class AuthorizationServer(WebServer):
    """Registers clients, checks PKCE, and lets each refresh token be used once."""

    def __init__(self):
        super().__init__(self._app)
        self.access_tokens = set()
        self.refresh_tokens = set()
        self.grants = []
        self.headers = []
        self.deny = False
        self._challenges = {}

    def protect(self, server):
        """Make a `RemoteServer` demand this server's tokens."""
        metadata = {"resource": server.url, "authorization_servers": [self.origin]}
        challenge = f'Bearer resource_metadata="{server.origin}/about", scope="tools"'

        def gate(scope, headers):
            if scope["path"] == "/about":
                return JSONResponse(metadata)
            if headers.get("authorization", "").removeprefix("Bearer ") not in self.access_tokens:
                return Response(status_code=401, headers={"WWW-Authenticate": challenge})

        server.gate = gate
        return server

    def _app(self):
        return Starlette(
            routes=[
                Route("/.well-known/oauth-authorization-server", self._metadata),
                Route("/register", self._register, methods=["POST"]),
                Route("/authorize", self._authorize),
                Route("/token", self._token, methods=["POST"]),
            ]
        )

    async def _metadata(self, request):
        return JSONResponse(
            {
                "issuer": self.origin,
                "authorization_endpoint": f"{self.origin}/authorize",
                "token_endpoint": f"{self.origin}/token",
                "registration_endpoint": f"{self.origin}/register",
                "response_types_supported": ["code"],
                "grant_types_supported": ["authorization_code", "refresh_token"],
                "token_endpoint_auth_methods_supported": ["none"],
                "code_challenge_methods_supported": ["S256"],
            }
        )

    async def _register(self, request):
        return JSONResponse({**await request.json(), "client_id": "client"}, 201)

    async def _authorize(self, request):
        query = request.query_params
        code = secrets.token_hex()
        self._challenges[code] = query["code_challenge"]
        answer = {"error": "access_denied"} if self.deny else {"code": code}
        answer["state"] = query["state"]
        return RedirectResponse(f"{query['redirect_uri']}?{urlencode(answer)}", 302)

    async def _token(self, request):
        form = dict(parse_qsl((await request.body()).decode()))
        self.grants.append(form["grant_type"])
        self.headers += request.headers.keys()
        if form["grant_type"] == "refresh_token":
            valid = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
        else:
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            valid = self._challenges.pop(form["code"], None) == proof
        if not valid:
            return JSONResponse({"error": "invalid_grant"}, 400)
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access_tokens.add(access)
        self.refresh_tokens.add(refresh)
        tokens = {"access_token": access, "refresh_token": refresh}
        return JSONResponse({**tokens, "token_type": "Bearer", "expires_in": 3600})
