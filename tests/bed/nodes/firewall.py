"""Turns public addresses, routes and security groups into one nftables ruleset.

Who may send to whom is worked out here, for each rule, so the ruleset only lists addresses.
"""

import ipaddress
from dataclasses import dataclass

from bed import layout
from bed.services.ec2.rules import Rule

TEMPLATE = """\
flush ruleset
table ip bed {{
    chain to_private {{
        {to_private}
    }}
    chain ingress {{
        {ingress}
        drop
    }}
    chain egress {{
        {egress}
        drop
    }}
    chain from_launcher {{
        type nat hook output priority -100
        jump to_private
    }}
    chain from_nodes {{
        type nat hook prerouting priority -100
        jump to_private
    }}
    chain as_seen {{
        type nat hook postrouting priority 100
        {as_seen}
    }}
    chain output {{
        type filter hook output priority 0
        ct state established,related accept
        ip daddr {public_range} drop
        ct status dnat goto ingress
        oifname "node*" goto ingress
    }}
    chain forward {{
        type filter hook forward priority 0
        ct state established,related accept
        jump egress
        goto ingress
    }}
    chain input {{
        type filter hook input priority 0
        ct state established,related accept
        iifname "node*" ip daddr != {{ {internet}, {gate} }} drop
        iifname "node*" jump egress
    }}
}}
"""
BY_PUBLIC, BY_PRIVATE = "ct status dnat", "ct status & dnat == 0"


@dataclass
class Host:
    """`public` is set only if it is reachable; `outside` is how the internet sees the host;
    `endpoints` names the services that it reaches through VPC endpoints."""

    private: str
    vpc: str
    groups: frozenset
    public: str | None = None
    outside: str | None = None
    ingress: tuple = ()
    egress: tuple = ()
    endpoints: frozenset = frozenset()

    @classmethod
    def of(cls, region, instance):
        nic = instance.nics[0]
        route = region.default_route(nic.subnet)
        public = nic.public_ip if route and route.gateway else None
        behind_nat = route and route.nat_gateway
        return cls(
            nic.private_ip_address,
            nic.subnet.vpc_id,
            frozenset(group.id for group in nic.group_set),
            public,
            str(layout.PUBLIC_RANGE[1]) if behind_nat else public,
            _rules(region, (rule for group in nic.group_set for rule in group.ingress_rules)),
            _rules(region, (rule for group in nic.group_set for rule in group.egress_rules)),
            frozenset(_endpoints(region, nic.subnet)),
        )


def _endpoints(region, subnet):
    """A gateway endpoint serves the subnets of its route tables; any other, its whole VPC."""
    table = region.route_table(subnet)
    for each in region.backend.vpc_end_points.values():
        gateway = (each.vpc_endpoint_type or "Gateway") == "Gateway"
        routed = table.id in (each.route_table_ids or ())
        if each.vpc_id == subnet.vpc_id and each.state == "available" and (routed or not gateway):
            yield each.service_name.partition(f".{region.name}.")[2].partition(".")[0]


def _rules(region, stored):
    """Returns each rule's nft match, with the group id or IPv4 network that it is for."""
    found = []
    for rule in map(Rule.of, stored):
        if rule.kind == "PrefixListId":
            prefix_list = region.backend.managed_prefix_lists[rule.source]
            entries = prefix_list.entries.get(prefix_list.version, [])
            peers = [ipaddress.ip_network(entry["Cidr"], strict=False) for entry in entries]
        else:
            peers = [rule.source if rule.kind == "GroupId" else ipaddress.ip_network(rule.source)]
        found += [(_traffic(rule), peer) for peer in peers]
    return tuple(found)


def _traffic(rule):
    if rule.protocol in ("tcp", "udp"):
        ports = rule.low if rule.low == rule.high else f"{rule.low}-{rule.high}"
        return f"{rule.protocol} dport {ports}"
    if rule.protocol == "icmp" and rule.low >= 0:
        return f"icmp type {rule.low}"
    number = {"icmp": "1", "icmpv6": "58"}.get(rule.protocol, rule.protocol)
    return "" if rule.protocol == "-1" else f"ip protocol {number}"


def _covers(peer, address, groups):
    return peer in groups if isinstance(peer, str) else ipaddress.ip_address(address) in peer


def _lines(own_side, other_side, rules, others, verdict):
    """`others` has, for each way in, the (address on the wire, address as seen, groups) of each."""
    for traffic, peer in rules:
        for way, candidates in others.items():
            if allowed := [wire for wire, *seen in candidates if _covers(peer, *seen)]:
                addresses = "{ " + ", ".join(allowed) + " }"
                yield f"{own_side} {other_side} {addresses} {way} {traffic} {verdict}"


def _ingress(host, hosts, caller, insider):
    """A group id never matches traffic that comes by a public address."""
    outsiders = [(each.private, each.outside, ()) for each in hosts if each.outside]
    neighbours = [(e.private, e.private, e.groups) for e in hosts if e.vpc == host.vpc]
    outsiders.append((layout.INTERNET_ADDRESS, caller, ()))
    if insider and insider.vpc == host.vpc:
        neighbours.append((layout.INTERNET_ADDRESS, insider.private, insider.groups))
    others = {BY_PUBLIC: outsiders, BY_PRIVATE: neighbours}
    return _lines(f"ip daddr {host.private}", "ip saddr", host.ingress, others, "accept")


def _egress(host, hosts):
    others = {BY_PRIVATE: [(e.private, e.private, e.groups) for e in hosts if e.vpc == host.vpc]}
    if host.outside:
        others[BY_PUBLIC] = [(each.private, each.public, ()) for each in hosts if each.public]
        others[BY_PRIVATE].append((layout.INTERNET_ADDRESS, layout.INTERNET_ADDRESS, ()))
    if host.outside or host.endpoints:
        others[BY_PRIVATE].append((layout.NODE_GATE[0], layout.NODE_GATE[0], ()))
    return _lines(f"ip saddr {host.private}", "ip daddr", host.egress, others, "return")


def ruleset(hosts, caller, insider):
    """`caller` is the launcher's public address; `insider` is its place in a VPC, or None."""
    launcher = f"ip saddr {layout.INTERNET_ADDRESS}"
    as_seen = [f"{BY_PUBLIC} {launcher} snat to {caller}"]
    as_seen += [f"{BY_PUBLIC} ip saddr {h.private} snat to {h.outside}" for h in hosts if h.outside]
    if insider:
        as_seen.append(f'oifname "node*" {launcher} snat to {insider.private}')
    chains = {
        "to_private": [f"ip daddr {h.public} dnat to {h.private}" for h in hosts if h.public],
        "ingress": [line for host in hosts for line in _ingress(host, hosts, caller, insider)],
        "egress": [line for host in hosts for line in _egress(host, hosts)],
        "as_seen": as_seen,
    }
    return TEMPLATE.format(
        public_range=layout.PUBLIC_RANGE,
        internet=layout.INTERNET_ADDRESS,
        gate=layout.NODE_GATE[0],
        **{name: "\n        ".join(lines) for name, lines in chains.items()},
    )
