"""Credentials that hide whose they are."""

import httpx2
from mcp.client.oauth import BearerAuth


class Vault:
    """Hides its secret from `repr` and from `==`, as a careful one does."""

    def __init__(self, token):
        self._token = token

    def __repr__(self):
        return "Vault(***)"

    def __eq__(self, other):
        return isinstance(other, Vault)

    def __hash__(self):
        return 0

    async def get(self):
        return self._token

    __call__ = get


class Hidden(str):
    def __repr__(self):
        return "'***'"

    def __eq__(self, other):
        return isinstance(other, Hidden)

    def __hash__(self):
        return 0


class Signer(httpx2.Auth):
    def __init__(self, vault):
        self.vault = vault

    async def async_auth_flow(self, request):
        request.headers["authorization"] = f"Bearer {await self.vault.get()}"
        yield request


KINDS = {
    "method": lambda vault, user: BearerAuth(vault.get),
    "callable": lambda vault, user: BearerAuth(vault),
    "closure": lambda vault, user: BearerAuth(lambda: vault.get()),
    "hidden-token": lambda vault, user: BearerAuth(Hidden(user)),
    "hidden-header": lambda vault, user: {"Authorization": Hidden(f"Bearer {user}")},
    "own-class": lambda vault, user: Signer(vault),
}
