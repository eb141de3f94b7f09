"""Security groups and their rules."""

from bed.cfn.resource import resource_type
from bed.cfn.types.ec2 import Ec2Resource
from bed.gate.errors import AwsError

# For each property that names a rule's peer: the API's list, and its member.
PEERS = {
    "CidrIp": ("IpRanges", "CidrIp"),
    "CidrIpv6": ("Ipv6Ranges", "CidrIpv6"),
    "SourceSecurityGroupId": ("UserIdGroupPairs", "GroupId"),
    "DestinationSecurityGroupId": ("UserIdGroupPairs", "GroupId"),
    "SourcePrefixListId": ("PrefixListIds", "PrefixListId"),
    "DestinationPrefixListId": ("PrefixListIds", "PrefixListId"),
}
ALL_OUT = {"IpProtocol": "-1", "CidrIp": "0.0.0.0/0"}


def _permission(rule):
    wanted = ("IpProtocol",) if rule["IpProtocol"] == "-1" else ("IpProtocol", "FromPort", "ToPort")
    permission = {name: rule[name] for name in wanted if name in rule}
    note = {"Description": rule["Description"]} if "Description" in rule else {}
    for name in PEERS.keys() & rule.keys():
        permission[PEERS[name][0]] = [{PEERS[name][1]: rule[name]} | note]
    return permission


class WithRules(Ec2Resource):
    def change(self, verb, direction, group, rule):
        action = f"{verb}SecurityGroup{direction}"
        return self.call(action, GroupId=group, IpPermissions=[_permission(rule)])

    def close_way_out(self, group):
        """The first outbound rule takes the place of the one that allows all.

        A rule that is a resource of its own removes it even if the group lists it inline.
        """
        try:
            self.change("Revoke", "Egress", group, ALL_OUT)
        except AwsError as error:
            if error.code != "InvalidPermission.NotFound":
                raise


@resource_type("AWS::EC2::SecurityGroup")
class Group(WithRules):
    def create(self):
        self.take(
            self.call(
                "CreateSecurityGroup",
                GroupName=self.name("GroupName"),
                Description=self.properties["GroupDescription"],
                VpcId=self.properties.get("VpcId"),
            )["GroupId"]
        )
        self.attributes = {"GroupId": self.id, "VpcId": self.ec2.group(self.id).vpc_id}
        if "VpcId" not in self.properties:
            self.ref = self.ec2.group(self.id).name
        self.update({})

    def update(self, old):
        if self.properties.get("SecurityGroupEgress") and not old.get("SecurityGroupEgress"):
            self.close_way_out(self.id)
        for direction in ("Ingress", "Egress"):
            before = old.get(f"SecurityGroup{direction}", [])
            after = self.properties.get(f"SecurityGroup{direction}", [])
            for verb, rules, others in (("Revoke", before, after), ("Authorize", after, before)):
                for rule in rules:
                    if rule not in others:
                        self.change(verb, direction, self.id, rule)
        self.take(self.id)

    def delete(self):
        yield from self.once_free(lambda: self.call("DeleteSecurityGroup", GroupId=self.id))


@resource_type("AWS::EC2::SecurityGroupIngress", "AWS::EC2::SecurityGroupEgress")
class Rule(WithRules):
    @property
    def direction(self):
        return self.type.removeprefix("AWS::EC2::SecurityGroup")

    def create(self):
        group = self.properties["GroupId"]
        siblings = [each for each in self.stack.resources.values() if each.type == self.type]
        first = not any(each.id and each.properties["GroupId"] == group for each in siblings)
        if self.direction == "Egress" and first:
            self.close_way_out(group)
        added = self.change("Authorize", self.direction, group, self.properties)
        self.id = self.attributes["Id"] = added["SecurityGroupRules"][0]["SecurityGroupRuleId"]

    def delete(self):
        self.change("Revoke", self.direction, self.properties["GroupId"], self.properties)
