"""Route 53: hosted zones and their plain records, which belong to an account and to no region."""

import random
import re
import string
from dataclasses import dataclass, field
from datetime import datetime, timezone

from bed.cfn.resource import Resource, resource_type
from bed.gate.access import Access
from bed.gate.errors import AwsError, NotInBed, Violation
from bed.gate.service import Service
from bed.services.ec2.region import Region

PAGE, SMALL_PAGE, PAGES_OF_A_LONG_LIST = 300, 2, 4
MOST_RECORDS, MOST_CHARACTERS = 1000, 32000
PLAIN_MEMBERS = {"Name", "Type", "TTL", "ResourceRecords"}
NAME_SERVER = "ns-0.awsdns-00.com."


class Route53(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"Route 53's {call.action}")
        return super().handle(call)


SERVICE = Route53("route53")


@dataclass
class Zone:
    id: str
    account: str
    name: str
    reference: str
    vpcs: list
    comment: str | None
    tags: dict = field(default_factory=dict)
    records: dict = field(default_factory=dict)

    def describe(self):
        return {
            "Id": f"/hostedzone/{self.id}",
            "Name": self.name,
            "CallerReference": self.reference,
            "Config": {"PrivateZone": bool(self.vpcs), "Comment": self.comment},
            "ResourceRecordSetCount": len(self.records),
        }

    def is_required(self, name, kind):
        return name == self.name and kind in ("SOA", "NS")


def _new_id(letter):
    return letter + "".join(random.choices(string.ascii_uppercase + string.digits, k=20))


def _change_info():
    now = datetime.now(timezone.utc)
    return {"Id": f"/change/{_new_id('C')}", "Status": "PENDING", "SubmittedAt": now}


def _stored_name(name):
    """In lower case, with its last dot, and with octal escapes."""
    escaped = re.sub(r"[^a-z0-9._\\-]", lambda odd: f"\\{ord(odd[0]):03o}", name.lower())
    return escaped.removesuffix(".") + "."


def _order(name, kind):
    return ".".join(reversed(name.split(".")[:-1])) + ".", kind


def _zone_id(call):
    given = (call.params.get(member) for member in ("HostedZoneId", "Id", "ResourceId"))
    return next(filter(None, given)).rpartition("/")[2]


def _zone(call):
    zone = call.cloud.store("zones").get(_zone_id(call))
    if zone is None:
        raise AwsError("NoSuchHostedZone", f"No hosted zone found with ID: {_zone_id(call)}", 404)
    if zone.account != call.key.account:
        message = f"User: {call.key.arn} is not authorized to access this resource"
        raise AwsError("AccessDenied", message)
    return zone


@SERVICE.action("CreateHostedZone")
def create_hosted_zone(call):
    params, zones = call.params, call.cloud.store("zones")
    name, vpc = _stored_name(params["Name"]), params.get("VPC")
    ours = [zone for zone in zones.values() if zone.account == call.key.account]
    if not all(0 < len(label) < 64 for label in name.split(".")[:-1]):
        raise AwsError("InvalidDomainName", f"{params['Name']} is not a valid domain name")
    if any(zone.reference == params["CallerReference"] for zone in ours):
        message = "A hosted zone has already been created with the specified caller reference."
        raise AwsError("HostedZoneAlreadyExists", message, 409)
    if vpc:
        region = Region.get(call.cloud, call.key.account, vpc["VPCRegion"])
        if vpc["VPCId"] not in region.backend.vpcs:
            raise AwsError("InvalidVPCId", f"The VPC: {vpc['VPCId']} in region is not authorized")
        if any(zone.name == name and vpc in zone.vpcs for zone in ours):
            message = f"The VPC {vpc['VPCId']} has already been associated with a zone {name}"
            raise AwsError("ConflictingDomainExists", message)
    comment = params.get("HostedZoneConfig", {}).get("Comment")
    vpcs = [vpc] if vpc else []
    zone = Zone(_new_id("Z"), call.key.account, name, params["CallerReference"], vpcs, comment)
    authority = f"{NAME_SERVER} awsdns-hostmaster.amazon.com. 1 7200 900 1209600 86400"
    for kind, value in (("NS", NAME_SERVER), ("SOA", authority)):
        record = {"Name": name, "Type": kind, "TTL": 900, "ResourceRecords": [{"Value": value}]}
        zone.records[name, kind] = record
    zones[zone.id] = zone
    location = f"https://route53.amazonaws.com/2013-04-01/hostedzone/{zone.id}"
    described = {"HostedZone": zone.describe(), "ChangeInfo": _change_info(), "VPC": vpc}
    return described | {"Location": location}


@SERVICE.action("GetHostedZone")
def get_hosted_zone(call):
    zone = _zone(call)
    return {"HostedZone": zone.describe(), "VPCs": zone.vpcs or None}


@SERVICE.action("DeleteHostedZone")
def delete_hosted_zone(call):
    zone = _zone(call)
    if not all(zone.is_required(*key) for key in zone.records):
        message = "The specified hosted zone contains non-required resource record sets and so"
        raise AwsError("HostedZoneNotEmpty", f"{message} cannot be deleted.")
    del call.cloud.store("zones")[zone.id]
    return {"ChangeInfo": _change_info()}


@SERVICE.action("ChangeTagsForResource")
def change_tags(call):
    zone = _zone(call)
    zone.tags |= {tag["Key"]: tag.get("Value", "") for tag in call.params.get("AddTags", [])}
    for key in call.params.get("RemoveTagKeys", []):
        zone.tags.pop(key, None)
    return {}


def _check_size(changes):
    values = [
        each["Value"]
        for change in changes
        for each in change["ResourceRecordSet"].get("ResourceRecords", [])
        * (2 if change["Action"] == "UPSERT" else 1)
    ]
    if len(values) > MOST_RECORDS:
        raise Violation(
            "InvalidChangeBatch", f"Number of records limit of {MOST_RECORDS} exceeded."
        )
    if sum(map(len, values)) > MOST_CHARACTERS:
        raise Violation(
            "InvalidChangeBatch", f"RDATA character limit of {MOST_CHARACTERS} exceeded."
        )


def _change(zone, records, action, record):
    """Gives what is wrong with a change, or else makes it."""
    if record.keys() - PLAIN_MEMBERS:
        raise NotInBed(f"records with {', '.join(record.keys() - PLAIN_MEMBERS)}")
    if record.keys() != PLAIN_MEMBERS:
        raise Violation("InvalidInput", "Expected all of [TTL, and ResourceRecords]")
    record = record | {"Name": _stored_name(record["Name"])}
    key = record["Name"], record["Type"]
    which = f"resource record set [name='{key[0]}', type='{key[1]}']"
    if not f".{key[0]}".endswith(f".{zone.name}"):
        return f"RRSet with DNS name {key[0]} is not permitted in zone {zone.name}"
    if action == "CREATE" and key in records:
        return f"Tried to create {which} but it already exists"
    if action != "DELETE":
        records[key] = record
    elif key not in records:
        return f"Tried to delete {which} but it was not found"
    elif records[key] != record:
        return f"Tried to delete {which} but the values provided do not match the current values"
    elif zone.is_required(*key):
        return f"A HostedZone must contain its {key[1]} record"
    else:
        del records[key]
    return None


@SERVICE.action("ChangeResourceRecordSets")
def change_records(call):
    zone, changes = _zone(call), call.params["ChangeBatch"]["Changes"]
    _check_size(changes)
    records = dict(zone.records)
    outcomes = [_change(zone, records, e["Action"], e["ResourceRecordSet"]) for e in changes]
    if problems := list(filter(None, outcomes)):
        raise AwsError("InvalidChangeBatch", f"[{', '.join(problems)}]")
    zone.records = records
    return {"ChangeInfo": _change_info()}


@SERVICE.action("ListResourceRecordSets")
def list_records(call):
    """Names are in the order of their labels reversed."""
    zone, params = _zone(call), call.params
    if "StartRecordType" in params and "StartRecordName" not in params:
        raise Violation("InvalidInput", "The input is not valid: a type needs a name")
    first = _stored_name(params.get("StartRecordName", zone.name))
    start = _order(first, params.get("StartRecordType", ""))
    keys = sorted((key for key in zone.records if _order(*key) >= start), key=lambda k: _order(*k))
    size = min(int(params.get("MaxItems", PAGE)), PAGE)
    if call.cloud.settings.paging and not call.observed:
        size = min(size, max(SMALL_PAGE, len(zone.records) // PAGES_OF_A_LONG_LIST))
    page = {
        "ResourceRecordSets": [zone.records[key] for key in keys[:size]],
        "IsTruncated": len(keys) > size,
        "MaxItems": params.get("MaxItems", str(PAGE)),
    }
    if page["IsTruncated"]:
        page["NextRecordName"], page["NextRecordType"] = keys[size]
    return page


@SERVICE.access("GetHostedZone", "DeleteHostedZone", "ListResourceRecordSets")
def zone_access(call):
    yield Access(call.arn(f"hostedzone/{_zone_id(call)}", region="", account=""))


@SERVICE.access("ChangeResourceRecordSets")
def change_access(call):
    changes = call.params["ChangeBatch"]["Changes"]
    records = [change["ResourceRecordSet"] for change in changes]
    context = {
        "NormalizedRecordNames": [_stored_name(record["Name"])[:-1] for record in records],
        "RecordTypes": [record["Type"] for record in records],
        "Actions": [change["Action"] for change in changes],
    }
    yield Access(
        call.arn(f"hostedzone/{_zone_id(call)}", region="", account=""),
        context={f"route53:ChangeResourceRecordSets{key}": each for key, each in context.items()},
    )


@SERVICE.inventory
def zones_and_records(cloud):
    found = {}
    for zone in cloud.store("zones").values():
        place = {"region": None, "account": zone.account}
        found[zone.id] = place | {"kind": "hosted-zone", "name": zone.name, "tags": zone.tags}
        for name, kind in zone.records:
            if not zone.is_required(name, kind):
                entry = {"kind": "dns-record", "name": name, "tags": {}}
                found[f"{zone.id} {name} {kind}"] = place | entry
    return found


@resource_type("AWS::Route53::HostedZone")
class HostedZone(Resource):
    service = "route53"

    def create(self):
        vpc, *others = self.properties.get("VPCs", [None])
        if others:
            raise NotInBed("a hosted zone for several VPCs")
        made = self.call(
            "CreateHostedZone",
            Name=self.properties["Name"],
            CallerReference=_new_id("R"),
            VPC=vpc,
            HostedZoneConfig=self.properties.get("HostedZoneConfig"),
        )
        self.id = made["HostedZone"]["Id"].removeprefix("/hostedzone/")
        self.attributes = {"Id": self.id}
        if tags := self.tag_list("HostedZoneTags"):
            zone = {"ResourceType": "hostedzone", "ResourceId": self.id}
            self.call("ChangeTagsForResource", **zone, AddTags=tags[:10])

    def delete(self):
        self.call("DeleteHostedZone", Id=self.id)
