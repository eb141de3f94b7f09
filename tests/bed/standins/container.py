"""The agent that serves a container its keys, as on ECS and EKS."""

import secrets

from bed.standins.server import Issuer, key_document


class Container(Issuer):
    """It wants `token` in the Authorization header."""

    def __init__(self, bed):
        super().__init__(bed)
        self.token = f"Bearer {secrets.token_urlsafe(32)}"

    @property
    def env(self):
        return {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.url}/v1/credentials",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": self.token,
        }

    def answer(self, request):
        if (request.method, request.path) != ("GET", "/v1/credentials"):
            return 404, "404 page not found"
        if request.headers["Authorization"] != self.token:
            return 401, {"code": "AccessDenied", "message": "Invalid token"}
        return 200, key_document(self.issue("Task"))
