"""Security group rules: read from a request, compared, and described."""

import ipaddress
import re
from dataclasses import dataclass, field

from moto.ec2.models.security_groups import SecurityGroupRule

from bed.gate.errors import AwsError

LEGAL_TEXT = re.compile(r"[A-Za-z0-9 ._\-:/()#,@\[\]+=&;{}!$*]{0,255}")
PROTOCOL_NAMES = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "all": "-1"}
# For each kind of source: its list in a permission.
SOURCES = {
    "CidrIp": "IpRanges",
    "CidrIpv6": "Ipv6Ranges",
    "GroupId": "UserIdGroupPairs",
    "PrefixListId": "PrefixListIds",
}


@dataclass(frozen=True)
class Rule:
    """One protocol, port range and source; `kind` is a key of SOURCES."""

    protocol: str
    low: int | None
    high: int | None
    kind: str
    source: str
    description: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, stored):
        entry = stored.ip_range | stored.source_group | {"PrefixListId": stored.prefix_list_id}
        kind = next(kind for kind in SOURCES if entry.get(kind))
        ports = stored.from_port, stored.to_port
        return cls(stored.ip_protocol, *ports, kind, entry[kind], entry.get("Description"))

    def stored(self, region, group, egress):
        """The rule as moto keeps it."""
        rule = SecurityGroupRule(region.backend, "-1", group.id, None, None, {}, is_egress=egress)
        rule.ip_protocol, rule.from_port, rule.to_port = self.protocol, self.low, self.high
        if self.description is not None:
            rule.ip_range["Description"] = self.description
        if self.kind == "GroupId":
            rule.source_group = {"GroupId": self.source, "UserId": region.account}
        elif self.kind == "PrefixListId":
            rule.prefix_list_id = self.source
        else:
            rule.ip_range[self.kind] = self.source
        return rule

    def __str__(self):
        ports = "" if self.low is None else f", from port: {self.low}, to port: {self.high}"
        protocol = "ALL" if self.protocol == "-1" else self.protocol.upper()
        return f"peer: {self.source}, {protocol}{ports}, ALLOW"


def check_text(text, what):
    if not LEGAL_TEXT.fullmatch(text):
        raise AwsError(
            "InvalidParameterValue",
            f"Invalid {what}. Valid ones are strings of less than 256 characters from the "
            "following set:  a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*",
        )


def _ports(permission):
    protocol = permission.get("IpProtocol", "null").lower()
    protocol = PROTOCOL_NAMES.get(protocol, protocol)
    low, high = permission.get("FromPort"), permission.get("ToPort")
    if protocol in ("icmp", "icmpv6"):
        return protocol, -1 if low is None else low, -1 if high is None else high
    if protocol == "-1" or (protocol.isdigit() and int(protocol) < 256):
        return protocol, None, None
    if protocol not in ("tcp", "udp"):
        raise AwsError("InvalidParameterValue", f"Invalid value '{protocol}' for IP protocol.")
    if low is None or high is None:
        message = "Invalid value for portRange. Must specify both from and to ports with TCP/UDP."
        raise AwsError("InvalidParameterValue", message)
    if not 0 <= low <= high <= 65535:
        raise AwsError("InvalidParameterValue", f"Invalid TCP/UDP port range({low}:{high})")
    return protocol, low, high


def _source(region, group, kind, entry):
    if kind == "GroupId":
        named = "GroupId" not in entry
        peer = region.group_named(entry.get("GroupName")) if named else region.group(entry[kind])
        if peer.vpc_id != group.vpc_id:
            message = "You have specified two resources that belong to different networks."
            raise AwsError("InvalidGroup.NotFound", message)
        return peer.id
    text = entry.get(kind, "")
    if kind == "PrefixListId":
        if text not in region.backend.managed_prefix_lists:
            message = f"The prefix list ID '{text}' does not exist"
            raise AwsError("InvalidPrefixListID.NotFound", message)
        return text
    family = ipaddress.IPv4Network if kind == "CidrIp" else ipaddress.IPv6Network
    try:
        if re.search(r"/[0-9]+$", text):
            return str(family(text, strict=False))
    except ValueError:
        pass
    raise AwsError("InvalidParameterValue", f"CIDR block {text} is malformed")


def from_request(region, group, params):
    permissions = params.get("IpPermissions")
    if permissions and params.keys() & {"IpProtocol", "CidrIp", "FromPort", "ToPort"}:
        message = "The parameter ipPermissions cannot be used with a rule at the top level"
        raise AwsError("InvalidParameterCombination", message)
    if not permissions and "CidrIp" in params:
        permissions = [params | {"IpRanges": [{"CidrIp": params["CidrIp"]}]}]
    rules = []
    for permission in permissions or []:
        ports = _ports(permission)
        for kind, member in SOURCES.items():
            for entry in permission.get(member, []):
                check_text(entry.get("Description", ""), "rule description")
                source = _source(region, group, kind, entry)
                rules.append(Rule(*ports, kind, source, entry.get("Description")))
    if not rules:
        raise AwsError("MissingParameter", "The request must contain a rule with a source")
    return rules


def as_permissions(rules, account):
    """Groups rules by protocol and ports, as DescribeSecurityGroups does."""
    permissions = {}
    for rule in rules:
        ports = {"IpProtocol": rule.protocol, "FromPort": rule.low, "ToPort": rule.high}
        empty = ports | {member: [] for member in SOURCES.values()}
        entry = {rule.kind: rule.source, "Description": rule.description, "UserId": account}
        permissions.setdefault(tuple(ports.values()), empty)[SOURCES[rule.kind]].append(entry)
    return list(permissions.values())
