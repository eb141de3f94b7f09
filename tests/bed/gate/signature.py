"""Checks a request's Signature Version 4, with botocore doing the arithmetic."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime, timezone
from urllib.parse import quote, unquote_to_bytes

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from bed.gate.errors import AwsError, Violation

MAXIMUM_SKEW = 300
STAMP = "%Y%m%dT%H%M%SZ"
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/([0-9]{8})/([^/]+)/([^/]+)/aws4_request, ?"
    r"SignedHeaders=([^, ]+), ?Signature=([0-9a-f]{64})"
)


@dataclass
class Claim:
    """What an Authorization header says."""

    access_key: str
    day: str
    region: str
    service: str
    headers: str
    signature: str


class _Signer(SigV4Auth):
    def headers_to_sign(self, request):
        """The client chose the headers, so botocore must not leave any out."""
        return request.headers


class _S3Signer(_Signer):
    def _normalize_url_path(self, path):
        """S3 encodes the key once, in its own way, and leaves its dots and slashes."""
        return quote(unquote_to_bytes(path), safe="/~")


def read_claim(request):
    """Returns None for an unsigned request."""
    header = request.headers.get("Authorization")
    if header is None:
        return None
    if match := AUTHORIZATION.fullmatch(header):
        return Claim(*match.groups())
    raise Violation("bad signature", f"The Authorization header is malformed: {header}")


def _check_headers(request, claim):
    signed = claim.headers.split(";")
    present = {name.lower() for name in request.headers}
    needed = {"host", "x-amz-date"} | {name for name in present if name.startswith("x-amz-")}
    if signed != sorted(set(signed)) or not needed <= set(signed) <= present:
        message = f"SignedHeaders ({claim.headers}) must be sorted, sent and hold {sorted(needed)}"
        raise Violation("bad signature", message)
    digest = hashlib.sha256(request.body).hexdigest()
    stated = request.headers.get("X-Amz-Content-SHA256")
    if claim.service == "s3":
        if stated is None:
            raise Violation("InvalidRequest", "Missing required header: x-amz-content-sha256")
        if stated not in (digest, "UNSIGNED-PAYLOAD"):
            message = "The provided 'x-amz-content-sha256' header does not match what was computed."
            raise AwsError("XAmzContentSHA256Mismatch", message)
    elif stated not in (None, digest):
        raise Violation("bad signature", "x-amz-content-sha256 is not the hash of the body")


def verify(request, claim, secret_key):
    _check_headers(request, claim)
    stamp = request.headers["X-Amz-Date"]
    if not re.fullmatch(claim.day + r"T[0-9]{6}Z", stamp):
        raise Violation("bad signature", f"X-Amz-Date ({stamp}) is not on the scope's day")
    url = f"http://{request.headers['Host']}{request.target}"
    copy = AWSRequest(request.method, url, data=request.body)
    for name in claim.headers.split(";"):
        for value in request.headers.get_all(name):
            copy.headers[name] = value
    copy.context["timestamp"] = stamp
    kind = _S3Signer if claim.service == "s3" else _Signer
    signer = kind(Credentials(claim.access_key, secret_key), claim.service, claim.region)
    canonical = signer.canonical_request(copy)
    if signer.signature(signer.string_to_sign(copy, canonical), copy) != claim.signature:
        message = f"The signature does not match. The canonical request is:\n{canonical}"
        raise Violation("bad signature", message)


def check_clock(request, now):
    stamp = request.headers["X-Amz-Date"]
    signed = datetime.strptime(stamp, STAMP).replace(tzinfo=timezone.utc).timestamp()
    if abs(signed - now) > MAXIMUM_SKEW:
        ours = datetime.fromtimestamp(now, timezone.utc).strftime(STAMP)
        problem = "expired" if signed < now else "not yet current"
        raise AwsError("skewed", f"Signature {problem}: {stamp} is over 5 min. from {ours}")
