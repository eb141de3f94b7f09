"""Lists what has been made or changed in EC2, for comparing before and after."""

import copy

# moto's tables that map an id to an object.
TABLES = {
    "volume": "volumes",
    "snapshot": "snapshots",
    "image": "amis",
    "network-interface": "enis",
    "vpc": "vpcs",
    "route-table": "route_tables",
    "internet-gateway": "internet_gateways",
    "nat-gateway": "nat_gateways",
    "vpc-endpoint": "vpc_end_points",
    "prefix-list": "managed_prefix_lists",
    "fleet": "fleets",
    "spot-instances-request": "spot_instance_requests",
}


def _rules(rules):
    def source(rule):
        address = rule.cidr_ipv4 or rule.cidr_ipv6
        return address or rule.source_group.get("GroupId") or rule.prefix_list_id

    described = ((rule.ip_protocol, rule.from_port, rule.to_port, source(rule)) for rule in rules)
    return sorted(described, key=repr)


def _resources(region):
    backend = region.backend
    for kind, table in TABLES.items():
        for each in getattr(backend, table).values():
            if getattr(each, "state", None) not in ("deleted", "delete-complete", "cancelled"):
                yield each.id, kind, {}
    for each in region.instances.values():
        if each.state != "terminated":
            # A comparison should not hang on whether an instance had finished starting.
            yield each.id, "instance", {"state": each.state.replace("pending", "running")}
    for each in region.groups.values():
        rules = {"ingress": _rules(each.ingress_rules), "egress": _rules(each.egress_rules)}
        yield each.id, "security-group", {"name": each.name} | rules
    for each in region.subnets.values():
        yield each.id, "subnet", {}
    for each in backend.key_pairs.values():
        yield each.id, "key-pair", {"name": each.key_name}
    for each in backend.addresses:
        yield each.allocation_id, "elastic-ip", {}
    for each in region.templates.values():
        yield each.id, "launch-template", {"name": each.name}
    for name, each in region.placement_groups.items():
        yield each["GroupId"], "placement-group", {"name": name}
    for key, each in region.spot_requests.items():
        if each["State"] not in ("closed", "cancelled"):
            yield key, "spot-instances-request", {}
    for key, each in region.reservations.items():
        if each["State"] == "active":
            yield key, "capacity-reservation", {}


def snapshot(region):
    place = {"region": region.name, "account": region.account}
    return {
        key: {"kind": kind, **place, **details, "tags": copy.copy(region.backend.tags.get(key, {}))}
        for key, kind, details in _resources(region)
    }


def take(cloud):
    return {
        key: entry
        for region in cloud.store("ec2").values()
        for key, entry in snapshot(region).items()
        if entry != region.baseline.get(key)
    }
