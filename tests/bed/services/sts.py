"""STS: says whose a key is, and issues temporary keys that the gate then accepts."""

import re
from datetime import datetime, timezone

from bed.gate.access import Access
from bed.gate.errors import AwsError
from bed.gate.service import Service

SERVICE = Service("sts")
ROLE_ARN = re.compile(r"arn:([a-z-]+):iam::([0-9]{12}):role/(?:.*/)?([\w+=,.@-]+)")
HOUR = 3600


def _credentials(key):
    return {
        "AccessKeyId": key.access_key,
        "SecretAccessKey": key.secret_key,
        "SessionToken": key.token,
        "Expiration": datetime.fromtimestamp(key.expires, timezone.utc),
    }


@SERVICE.action("GetCallerIdentity")
def get_caller_identity(call):
    return {"UserId": call.key.user_id, "Account": call.key.account, "Arn": call.key.arn}


@SERVICE.action("AssumeRole", "AssumeRoleWithWebIdentity")
def assume_role(call):
    """Every role exists and trusts everyone; a test that wants a denial injects one."""
    arn, seconds = call.params["RoleArn"], call.params.get("DurationSeconds", HOUR)
    if not (match := ROLE_ARN.fullmatch(arn)):
        raise AwsError("ValidationError", f"{arn} is invalid")
    partition, account, role = match.groups()
    if call.key and call.key.partition != partition:
        message = f"User: {call.key.arn} is not authorized to perform: sts:AssumeRole on {arn}"
        raise AwsError("AccessDenied", message)
    if call.key and ":assumed-role/" in call.key.arn and seconds > HOUR:
        message = "The requested DurationSeconds exceeds the 1 hour limit for role chaining."
        raise AwsError("ValidationError", message)
    session = call.params["RoleSessionName"]
    key = call.cloud.keys.add(
        account, role=role, session=session, expires_in=seconds, partition=partition
    )
    user = {"AssumedRoleId": key.user_id, "Arn": key.arn}
    return {"Credentials": _credentials(key), "AssumedRoleUser": user}


@SERVICE.action("GetSessionToken")
def get_session_token(call):
    if call.key.token:
        raise AwsError("AccessDenied", "Cannot call GetSessionToken with session credentials")
    key = call.cloud.keys.add(
        call.key.account,
        user=call.key.arn.rpartition("/")[2],
        expires_in=call.params.get("DurationSeconds", 12 * HOUR),
        partition=call.key.partition,
    )
    return {"Credentials": _credentials(key)}


@SERVICE.access("AssumeRole")
def assumed_role(call):
    yield Access(call.params["RoleArn"])
