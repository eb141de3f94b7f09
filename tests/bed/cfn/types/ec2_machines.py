"""Instances, and the templates, keys, volumes and placement groups that they use."""

from bed.cfn.resource import Failed, resource_type
from bed.cfn.types.ec2 import Ec2Resource

PLACEMENT = {"AvailabilityZone": "AvailabilityZone", "PlacementGroupName": "GroupName"}


@resource_type("AWS::EC2::LaunchTemplate")
class LaunchTemplate(Ec2Resource):
    def _numbered(self, version):
        self.attributes = {
            "LaunchTemplateId": self.id,
            "DefaultVersionNumber": "1",
            "LatestVersionNumber": str(version),
        }

    def create(self):
        """A launch template does not inherit the stack's tags."""
        params = self.fit("CreateLaunchTemplate")
        params["LaunchTemplateName"] = self.name("LaunchTemplateName", 128)
        self.id = self.call("CreateLaunchTemplate", **params)["LaunchTemplate"]["LaunchTemplateId"]
        self._numbered(1)

    def update(self, old):
        params = self.fit("CreateLaunchTemplateVersion", "LaunchTemplateName")
        made = self.call("CreateLaunchTemplateVersion", LaunchTemplateId=self.id, **params)
        self._numbered(made["LaunchTemplateVersion"]["VersionNumber"])

    def delete(self):
        self.call("DeleteLaunchTemplate", LaunchTemplateId=self.id)


@resource_type("AWS::EC2::Instance")
class Instance(Ec2Resource):
    replaced_by = ("BlockDeviceMappings",)

    def _described(self):
        found = self.call("DescribeInstances", InstanceIds=[self.id])
        return found["Reservations"][0]["Instances"][0]

    def _parameters(self):
        if self.properties.get("LaunchTemplate", {}).get("Version", "").startswith("$"):
            raise Failed("CloudFormation does not support using $Latest or $Default")
        params = self.fit("RunInstances", "IamInstanceProfile", "Monitoring", "NetworkInterfaces")
        for given in self.properties.get("NetworkInterfaces", []):
            interface = {{"GroupSet": "Groups"}.get(name, name): given[name] for name in given}
            interface["DeviceIndex"] = int(interface["DeviceIndex"])
            params.setdefault("NetworkInterfaces", []).append(interface)
        if profile := self.properties.get("IamInstanceProfile"):
            params["IamInstanceProfile"] = {"Name": profile}
        for name in PLACEMENT.keys() & self.properties.keys():
            params.setdefault("Placement", {})[PLACEMENT[name]] = self.properties[name]
        return params

    def _has_left(self, state):
        return lambda: self._described()["State"]["Name"] != state

    def _await_running(self):
        yield from self.until(self._has_left("pending"))
        found = self._described()
        if found["State"]["Name"] != "running":
            cause = (found.get("StateReason") or {}).get("Message")
            raise Failed(
                f"Instance {self.id} failed to stabilize. Current state: "
                f"{found['State']['Name']}. Reason: {cause}"
            )
        self.attributes = {
            "InstanceId": self.id,
            "AvailabilityZone": found["Placement"]["AvailabilityZone"],
            "PrivateIp": found["PrivateIpAddress"],
            "PrivateDnsName": found.get("PrivateDnsName"),
            "PublicIp": found.get("PublicIpAddress") or "",
            "PublicDnsName": found.get("PublicDnsName") or "",
            "VpcId": found["VpcId"],
        }

    def create(self):
        made = self.call("RunInstances", MinCount=1, MaxCount=1, **self._parameters())
        self.take(made["Instances"][0]["InstanceId"])
        yield from self._await_running()

    def update(self, old):
        """A new type or new user data takes a stop and a start."""
        self.only_changed(old, "Tags", "InstanceType", "UserData")
        self.take(self.id)
        if self.differs(old, but=["Tags"]):
            self.call("StopInstances", InstanceIds=[self.id])
            yield from self.until(self._has_left("stopping"))
            if kind := self.properties.get("InstanceType"):
                value = {"Value": kind}
                self.call("ModifyInstanceAttribute", InstanceId=self.id, InstanceType=value)
            self.call("StartInstances", InstanceIds=[self.id])
            yield from self._await_running()

    def delete(self):
        self.call("TerminateInstances", InstanceIds=[self.id])
        yield from self.until(self._has_left("shutting-down"))


@resource_type("AWS::EC2::PlacementGroup")
class PlacementGroup(Ec2Resource):
    def create(self):
        name = self.name()
        made = self.call("CreatePlacementGroup", GroupName=name, **self.fit("CreatePlacementGroup"))
        self.take(name, tagged=made["PlacementGroup"]["GroupId"])
        self.attributes = {"GroupName": name}

    def delete(self):
        yield from self.once_free(
            lambda: self.call("DeletePlacementGroup", GroupName=self.id),
            ["InvalidPlacementGroup.InUse"],
        )


@resource_type("AWS::EC2::KeyPair")
class KeyPair(Ec2Resource):
    def create(self):
        name, public = self.properties["KeyName"], self.properties.get("PublicKeyMaterial")
        if public:
            pair = self.call("ImportKeyPair", KeyName=name, PublicKeyMaterial=public.encode())
        else:
            pair = self.call("CreateKeyPair", **self.fit("CreateKeyPair"))
        self.take(name, tagged=pair["KeyPairId"])
        self.attributes = {key: pair[key] for key in ("KeyPairId", "KeyFingerprint")}
        if not public:
            secret = {"Type": "SecureString", "Value": pair["KeyMaterial"]}
            self.call("PutParameter", "ssm", Name=f"/ec2/keypair/{pair['KeyPairId']}", **secret)

    def delete(self):
        self.call("DeleteKeyPair", KeyName=self.id)
        if "PublicKeyMaterial" not in self.properties:
            self.call("DeleteParameter", "ssm", Name=f"/ec2/keypair/{self.attributes['KeyPairId']}")


@resource_type("AWS::EC2::Volume")
class Volume(Ec2Resource):
    noun = "Volume"
