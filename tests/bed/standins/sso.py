"""IAM Identity Center: its portal, and its OIDC service, whose refresh tokens work once."""

import hashlib
import json
import secrets
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from bed.standins.server import Issuer, timestamp

HOUR = 3600


def _portal_error(status, code, message):
    return status, {"message": message, "__type": f"com.amazonaws.switchboard.portal#{code}"}


class Sso(Issuer):
    """`roles` are those that the user is assigned. `secrets` is every token so far."""

    def __init__(self, bed):
        super().__init__(bed)
        self.roles, self.secrets, self.refresh_delay = {"Developer"}, [], 0
        self._access, self._refresh = {}, set()
        self._client = {"clientId": "client", "clientSecret": self._new_secret()}

    @property
    def env(self):
        return {"AWS_ENDPOINT_URL_SSO": self.url, "AWS_ENDPOINT_URL_SSO_OIDC": self.url}

    def log_in(self, name, expires_in=HOUR, registered_for=90 * 24 * HOUR):
        """Does what `aws sso login` does for a session's name or a start URL; returns the file."""
        saved = self._new_tokens(expires_in) | self._client
        saved |= {
            "region": "eu-west-1",
            "expiresAt": timestamp(time.time() + expires_in),
            "registrationExpiresAt": timestamp(time.time() + registered_for),
        }
        path = Path.home() / f".aws/sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(saved))
        return path

    def log_out(self):
        """Ends every token, as the end of the user's session does."""
        self._access.clear()
        self._refresh.clear()

    def _new_secret(self):
        self.secrets.append(secrets.token_urlsafe(32))
        return self.secrets[-1]

    def _new_tokens(self, expires_in):
        access, refresh = self._new_secret(), self._new_secret()
        self._access[access] = time.time() + expires_in
        self._refresh.add(refresh)
        return {"accessToken": access, "refreshToken": refresh}

    def answer(self, request):
        target = urlsplit(request.path)
        if (request.method, target.path) == ("GET", "/federation/credentials"):
            return self._role_credentials(request.headers, dict(parse_qsl(target.query)))
        if (request.method, target.path) == ("POST", "/token"):
            return self._create_token(request.headers, json.loads(request.body))
        return 404, {"message": "Not Found"}

    def _role_credentials(self, headers, query):
        if set(query) != {"role_name", "account_id"}:
            return _portal_error(400, "InvalidRequestException", "Invalid request")
        if self._access.get(headers["x-amz-sso_bearer_token"], 0) <= time.time():
            return _portal_error(401, "UnauthorizedException", "Session token not found or invalid")
        if query["role_name"] not in self.roles:
            return _portal_error(403, "ForbiddenException", "No access")
        key = self.issue(query["role_name"], query["account_id"])
        keys = {"accessKeyId": key.access_key, "secretAccessKey": key.secret_key}
        more = {"sessionToken": key.token, "expiration": int(key.expires * 1000)}
        return 200, {"roleCredentials": keys | more}

    def _create_token(self, headers, body):
        if headers["Content-Type"] != "application/json" or body["grantType"] != "refresh_token":
            return 400, {"error": "invalid_request"}
        if not self._client.items() <= body.items():
            return 401, {"error": "invalid_client"}
        if body.get("refreshToken") not in self._refresh:
            return 400, {"error": "invalid_grant"}
        self._refresh.remove(body["refreshToken"])
        time.sleep(self.refresh_delay)
        return 200, self._new_tokens(HOUR) | {"expiresIn": HOUR, "tokenType": "Bearer"}
