"""The part of EC2's instance metadata service that serves the role's keys."""

import secrets

from bed.standins.server import Issuer, key_document

ROLES = "/latest/meta-data/iam/security-credentials/"


class Metadata(Issuer):
    """`role` may be None, and `versions` holds those of the protocol that it speaks."""

    def __init__(self, bed):
        super().__init__(bed)
        self.role, self.versions, self.token = "Instance", {2}, secrets.token_urlsafe(32)

    @property
    def env(self):
        return {"AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url, "AWS_EC2_METADATA_DISABLED": ""}

    def answer(self, request):
        if request.path == "/latest/api/token":
            return self._open_session(request)
        accepted = [None if version == 1 else self.token for version in self.versions]
        if request.headers["x-aws-ec2-metadata-token"] not in accepted:
            return 401, ""
        if self.role and (request.method, request.path) == ("GET", ROLES):
            return 200, self.role
        if self.role and (request.method, request.path) == ("GET", ROLES + self.role):
            return 200, {"Code": "Success"} | key_document(self.issue(self.role))
        return 404, "<html><title>404 - Not Found</title></html>"

    def _open_session(self, request):
        if 2 not in self.versions or request.method != "PUT":
            return 405, ""
        seconds = int(request.headers.get("x-aws-ec2-metadata-token-ttl-seconds", 0))
        return (200, self.token) if 1 <= seconds <= 21600 else (400, "")
