"""Roles, instance profiles and policies."""

import json

from bed.cfn.resource import Failed, Resource, resource_type

LARGEST_INLINE, LARGEST_MANAGED = 10_240, 6_144


def _document(policy, limit=LARGEST_INLINE):
    text = policy if isinstance(policy, str) else json.dumps(policy, separators=(",", ":"))
    if len(text) > limit:
        raise Failed(f"Maximum policy size of {limit} bytes exceeded")
    return text


class IamResource(Resource):
    service = "iam"

    def put(self, role, policy):
        name, document = policy["PolicyName"], policy["PolicyDocument"]
        if isinstance(document, dict):  # moto wants a version, which AWS asks only of managed ones
            document = {"Version": "2012-10-17"} | document
        document = _document(document)
        self.call("PutRolePolicy", RoleName=role, PolicyName=name, PolicyDocument=document)

    def reconcile(self, old, member, add, remove):
        """Makes a list that was `old`'s what the properties say."""
        before, after = old.get(member, []), self.properties.get(member, [])
        for item in before:
            if item not in after:
                remove(item)
        for item in after:
            if item not in before:
                add(item)


@resource_type("AWS::IAM::Role")
class Role(IamResource):
    def create(self):
        params = self.fit("CreateRole", "Tags") | {"RoleName": self.name("RoleName", 64)}
        role = self.call("CreateRole", Tags=self.tag_list(), **params)["Role"]
        self.id, self.attributes = role["RoleName"], role
        self._link({})

    def _link(self, old):
        role = {"RoleName": self.id}
        self.reconcile(
            old,
            "Policies",
            lambda policy: self.put(self.id, policy),
            lambda policy: self.call("DeleteRolePolicy", PolicyName=policy["PolicyName"], **role),
        )
        self.reconcile(
            old,
            "ManagedPolicyArns",
            lambda arn: self.call("AttachRolePolicy", PolicyArn=arn, **role),
            lambda arn: self.call("DetachRolePolicy", PolicyArn=arn, **role),
        )

    def update(self, old):
        self.only_changed(old, "Policies", "ManagedPolicyArns", "Tags", "Description")
        self._link(old)

    def delete(self):
        """Policies that others have put on the role are in the way."""
        role = {"RoleName": self.id}
        inline = self.call("ListRolePolicies", **role)["PolicyNames"]
        attached = self.call("ListAttachedRolePolicies", **role)["AttachedPolicies"]
        for policy in self.properties.get("Policies", []):
            if policy["PolicyName"] in inline:
                self.call("DeleteRolePolicy", PolicyName=policy["PolicyName"], **role)
        for policy in attached:
            if policy["PolicyArn"] in self.properties.get("ManagedPolicyArns", []):
                self.call("DetachRolePolicy", PolicyArn=policy["PolicyArn"], **role)
        self.call("DeleteRole", **role)


@resource_type("AWS::IAM::InstanceProfile")
class InstanceProfile(IamResource):
    def create(self):
        name, path = self.name("InstanceProfileName", 128), self.properties.get("Path")
        made = self.call("CreateInstanceProfile", InstanceProfileName=name, Path=path)
        self.id, self.attributes = name, made["InstanceProfile"]
        self.update({})

    def _add(self, role):
        self.call("AddRoleToInstanceProfile", InstanceProfileName=self.id, RoleName=role)

    def _remove(self, role):
        self.call("RemoveRoleFromInstanceProfile", InstanceProfileName=self.id, RoleName=role)

    def update(self, old):
        self.reconcile(old, "Roles", self._add, self._remove)

    def delete(self):
        profile = self.call("GetInstanceProfile", InstanceProfileName=self.id)["InstanceProfile"]
        for role in profile["Roles"]:
            self._remove(role["RoleName"])
        self.call("DeleteInstanceProfile", InstanceProfileName=self.id)


@resource_type("AWS::IAM::Policy", "AWS::IAM::RolePolicy")
class InlinePolicy(IamResource):
    @staticmethod
    def _roles(properties):
        return properties.get("Roles") or [properties["RoleName"]]

    def _remove(self, properties):
        for role in self._roles(properties):
            self.call("DeleteRolePolicy", RoleName=role, PolicyName=properties["PolicyName"])

    def create(self):
        for role in self._roles(self.properties):
            self.put(role, self.properties)
        self.id = self.id or self.name(limit=32)

    def update(self, old):
        self._remove(old)
        self.create()

    def delete(self):
        self._remove(self.properties)


@resource_type("AWS::IAM::ManagedPolicy")
class ManagedPolicy(IamResource):
    def _text(self):
        return _document(self.properties["PolicyDocument"], LARGEST_MANAGED)

    def _attach(self, role):
        self.call("AttachRolePolicy", RoleName=role, PolicyArn=self.id)

    def _detach(self, role):
        self.call("DetachRolePolicy", RoleName=role, PolicyArn=self.id)

    def _drop_old_versions(self):
        for version in self.call("ListPolicyVersions", PolicyArn=self.id)["Versions"]:
            if not version["IsDefaultVersion"]:
                self.call("DeletePolicyVersion", PolicyArn=self.id, VersionId=version["VersionId"])

    def create(self):
        params = self.fit("CreatePolicy") | {"PolicyDocument": self._text()}
        made = self.call("CreatePolicy", PolicyName=self.name("ManagedPolicyName", 128), **params)
        self.id = self.attributes["PolicyArn"] = made["Policy"]["Arn"]
        self.reconcile({}, "Roles", self._attach, self._detach)

    def update(self, old):
        version = {"PolicyDocument": self._text(), "SetAsDefault": True}
        self.call("CreatePolicyVersion", PolicyArn=self.id, **version)
        self._drop_old_versions()
        self.reconcile(old, "Roles", self._attach, self._detach)

    def delete(self):
        for role in self.properties.get("Roles", []):
            self._detach(role)
        self.call("DeletePolicy", PolicyArn=self.id)
