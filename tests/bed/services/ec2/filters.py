"""EC2's filters, applied to results by name. The model's own text says which names exist."""

import functools
import re

from bed.gate.errors import AwsError, Violation

MAXIMUM_VALUES = 200
RULE_PATHS = {
    "cidr": "IpRanges.CidrIp",
    "ipv6-cidr": "Ipv6Ranges.CidrIpv6",
    "group-id": "UserIdGroupPairs.GroupId",
    "protocol": "IpProtocol",
}
# Filters whose name is not the path of their member.
PATHS = {
    "DescribeInstances": {
        "availability-zone": "Placement.AvailabilityZone",
        "availability-zone-id": "Placement.AvailabilityZoneId",
        "dns-name": "PublicDnsName",
        "instance-state-code": "State.Code",
        "instance-state-name": "State.Name",
        "instance.group-id": "SecurityGroups.GroupId",
        "instance.group-name": "SecurityGroups.GroupName",
        "ip-address": "PublicIpAddress",
        "network-interface.group-id": "NetworkInterfaces.Groups.GroupId",
        "network-interface.group-name": "NetworkInterfaces.Groups.GroupName",
        "owner-id": "OwnerId",
        "placement-group-name": "Placement.GroupName",
        "reservation-id": "ReservationId",
        "state-reason-code": "StateReason.Code",
        "state-reason-message": "StateReason.Message",
        "tenancy": "Placement.Tenancy",
    },
    "DescribeSecurityGroups": {
        **{f"ip-permission.{name}": f"IpPermissions.{path}" for name, path in RULE_PATHS.items()},
        **{f"egress.ip-permission.{n}": f"IpPermissionsEgress.{p}" for n, p in RULE_PATHS.items()},
    },
    "DescribeNetworkInterfaces": {"group-id": "Groups.GroupId", "group-name": "Groups.GroupName"},
    "DescribeImages": {"owner-alias": "ImageOwnerAlias", "is-public": "Public"},
    "DescribeKeyPairs": {"fingerprint": "KeyFingerprint"},
    "DescribeSpotInstanceRequests": {"status-code": "Status.Code"},
    "DescribeVolumes": {"status": "State", "attachment.status": "Attachments.State"},
}


def _plain(name):
    return name.replace("-", "").lower()


@functools.cache
def _documented(text):
    return {_plain(name) for name in re.findall(r"<code>([^<]+)</code>", text)}


def _find_path(name, shape):
    path = []
    for word in map(_plain, name.split(".")):
        members = shape.members if shape.type_name == "structure" else {}
        spellings = (word, word + "s", word + "es")
        member = next((each for each in members if each.lower() in spellings), None)
        if member is None:
            return None
        path.append(member)
        shape = members[member].member if members[member].type_name == "list" else members[member]
    return None if shape.type_name == "structure" else path


def _values_at(value, path):
    if isinstance(value, list):
        return [found for item in value for found in _values_at(item, path)]
    if value is None:
        return []
    if path:
        return _values_at(value.get(path[0]), path[1:])
    return [str(value).lower() if isinstance(value, bool) else str(value)]


def _reader(action, name, shape):
    """Returns a function that gives an item's values for this filter, or None."""
    tags = next((member for member in ("Tags", "TagSet") if member in shape.members), None)
    if tags and name.startswith("tag:"):
        return lambda item: [tag["Value"] for tag in item.get(tags) or [] if tag["Key"] == name[4:]]
    special = PATHS.get(action, {}) | ({"tag-key": f"{tags}.Key"} if tags else {})
    path = special[name].split(".") if name in special else _find_path(name, shape)
    return path and (lambda item: _values_at(item, path))


def _glob(pattern):
    wildcards = {"*": ".*", "?": "."}
    pieces = re.findall(r"\\.|.", pattern, re.DOTALL)
    return re.compile("".join(wildcards.get(p) or re.escape(p[-1]) for p in pieces), re.DOTALL)


def take(call, shape):
    """Takes the filters that can be applied here out of the call; returns their test of an item."""
    member = "Filters" if "Filters" in call.params else "Filter"
    given = call.params.pop(member, [])
    if sum(len(each.get("Values", [])) for each in given) > MAXIMUM_VALUES:
        raise AwsError(
            "FilterLimitExceeded", f"A call takes {MAXIMUM_VALUES} filter values at most"
        )
    tests = []
    for each in given:
        name = each.get("Name", "null")
        known = _documented(call.operation.input_shape.members[member].documentation)
        reader = _reader(call.action, name, shape)
        if _plain(name) not in known and not name.startswith("tag:"):
            raise Violation("InvalidParameterValue", f"The filter '{name}' is invalid")
        if reader:
            tests.append((reader, [_glob(value) for value in each.get("Values", [])]))
        else:
            call.params.setdefault(member, []).append(each)
    return lambda item: all(
        any(glob.fullmatch(value) for value in read(item) for glob in globs)
        for read, globs in tests
    )
