"""AWS's errors, and the HTTP status that each really comes with."""

STATUSES = {
    "AccessDenied": 403,
    "AuthFailure": 401,
    "AuthFailure.ServiceLinkedRoleCreationNotPermitted": 403,
    "DryRunOperation": 412,
    "ExpiredToken": 403,
    "InsufficientHostCapacity": 500,
    "InsufficientInstanceCapacity": 500,
    "InsufficientReservedInstanceCapacity": 500,
    "InternalError": 500,
    "InternalFailure": 500,
    "InternalServerError": 500,
    "InvalidAccessKeyId": 403,
    "InvalidClientTokenId": 403,
    "MissingAuthenticationToken": 403,
    "OptInRequired": 401,
    "RequestLimitExceeded": 503,
    "RequestTimeTooSkewed": 403,
    "ServiceUnavailable": 503,
    "SignatureDoesNotMatch": 403,
    "SlowDown": 503,
    "UnauthorizedOperation": 403,
    "Unavailable": 503,
}

# Each protocol's code for an event: that of ec2, of query, and of json.
COMMON_CODES = {
    "unsigned": ("MissingParameter", "MissingAuthenticationToken", "MissingAuthenticationToken"),
    "unknown key": ("AuthFailure", "InvalidClientTokenId", "UnrecognizedClientException"),
    "bad signature": ("AuthFailure", "SignatureDoesNotMatch", "InvalidSignatureException"),
    "skewed": ("RequestExpired", "SignatureDoesNotMatch", "InvalidSignatureException"),
    "expired key": ("RequestExpired", "ExpiredToken", "ExpiredTokenException"),
    "throttled": ("RequestLimitExceeded", "Throttling", "ThrottlingException"),
    "unknown action": ("InvalidAction", "InvalidAction", "UnknownOperationException"),
    "unknown parameter": ("UnknownParameter", "ValidationError", "ValidationException"),
    "missing parameter": ("MissingParameter", "ValidationError", "ValidationException"),
    "malformed": ("InvalidParameterValue", "MalformedInput", "SerializationException"),
    "bad value": ("InvalidParameterValue", "ValidationError", "ValidationException"),
    "bad token": ("InvalidPaginationToken", "InvalidNextToken", "InvalidNextToken"),
}
COLUMNS = {"ec2": 0, "query": 1, "json": 2, "rest-xml": 1, "rest-json": 2}
S3_CODES = {
    "unsigned": "AccessDenied",
    "unknown key": "InvalidAccessKeyId",
    "bad signature": "SignatureDoesNotMatch",
    "skewed": "RequestTimeTooSkewed",
    "expired key": "ExpiredToken",
    "throttled": "SlowDown",
    "unknown action": "MethodNotAllowed",
    "malformed": "MalformedXML",
}


class AwsError(Exception):
    """A refusal. The code is AWS's own, or a key of COMMON_CODES."""

    def __init__(self, code, message, status=None, headers=None):
        super().__init__(message)
        self.code, self.message, self.status = code, message, status
        self.headers = headers or {}

    def resolve(self, protocol):
        """Returns the code and the status as this protocol gives them."""
        code = self.code
        if code in COMMON_CODES and protocol == "s3":
            code = S3_CODES.get(code, "InvalidArgument")
        elif code in COMMON_CODES:
            code = COMMON_CODES[code][COLUMNS[protocol]]
        return code, self.status or STATUSES.get(code, 400)


class Violation(AwsError):
    """A refusal that no correct client meets, so it also fails the test."""


class NotInBed(Violation):
    """Something that AWS has and the bed lacks. A test that needs it has proved nothing."""

    def __init__(self, what):
        super().__init__("NotImplementedInTestBed", f"the test bed does not cover {what}")
