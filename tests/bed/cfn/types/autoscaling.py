"""Auto Scaling groups and launch configurations."""

import time

from bed.cfn.resource import Failed, Resource, resource_type
from bed.gate.errors import AwsError
from bed.services.autoscaling import launches
from bed.services.autoscaling.model import groups_of

STABLE_SECONDS = 1800
NO_LAUNCH_CONFIGURATIONS = (
    "The Launch Configuration creation operation is not available in your account. Use launch "
    "templates to create configuration templates for your Auto Scaling groups."
)


@resource_type("AWS::AutoScaling::LaunchConfiguration")
class LaunchConfiguration(Resource):
    """The bed's accounts are new ones."""

    service = "autoscaling"

    def create(self):
        raise AwsError("UnsupportedOperation", NO_LAUNCH_CONFIGURATIONS)


@resource_type("AWS::AutoScaling::AutoScalingGroup")
class Group(Resource):
    service = "autoscaling"

    def _parameters(self, action):
        params = self.fit(action, "Tags", "VPCZoneIdentifier", "AutoScalingGroupName")
        if subnets := self.properties.get("VPCZoneIdentifier"):
            params["VPCZoneIdentifier"] = ",".join(subnets)
        if params.get("LaunchTemplate", {}).get("Version", "").startswith("$"):
            raise Failed("CloudFormation does not support using $Latest or $Default")
        return params

    def _tags(self, name):
        own = {tag["Key"]: tag["PropagateAtLaunch"] for tag in self.properties.get("Tags", [])}
        place = {"ResourceId": name, "ResourceType": "auto-scaling-group"}
        return [
            place | {"Key": key, "Value": value, "PropagateAtLaunch": own.get(key, True)}
            for key, value in self.tags().items()
        ]

    def _described(self):
        found = self.call("DescribeAutoScalingGroups", AutoScalingGroupNames=[self.id])
        return next(iter(found["AutoScalingGroups"]), None)

    def _activities(self):
        return self.call("DescribeScalingActivities", AutoScalingGroupName=self.id)["Activities"]

    def _has_spot_price(self):
        if "LaunchTemplate" not in self.properties:
            return False
        group = groups_of(self.cloud, self.account, self.region)[self.id]
        data = launches.version_of(group.region, group.config)["LaunchTemplateData"]
        return "MaxPrice" in data.get("InstanceMarketOptions", {}).get("SpotOptions", {})

    def _await_capacity(self):
        """The group goes on trying after a launch has failed, so CloudFormation goes on waiting.

        It does not wait at all if the launch template has a highest spot price.
        """
        if self._has_spot_price():
            return
        deadline = time.monotonic() + STABLE_SECONDS * self.cloud.settings.stack_timeouts

        def stable():
            group = self._described()
            serving = [each for each in group["Instances"] if each["LifecycleState"] == "InService"]
            if len(serving) >= group["DesiredCapacity"]:
                return True
            if time.monotonic() > deadline:
                told = (each.get("StatusMessage") for each in self._activities())
                last = next(filter(None, told), "")
                raise Failed(f"Group did not stabilize. Last scaling activity: {last}")
            return False

        yield from self.until(stable)

    def create(self):
        name = self.name("AutoScalingGroupName")
        params = self._parameters("CreateAutoScalingGroup") | {"Tags": self._tags(name) or None}
        self.call("CreateAutoScalingGroup", AutoScalingGroupName=name, **params)
        self.id = name
        self.attributes = {"AutoScalingGroupARN": self._described()["AutoScalingGroupARN"]}
        self.stack.report(self, self.status, "Resource creation Initiated")
        yield from self._await_capacity()

    def update(self, old):
        params = self._parameters("UpdateAutoScalingGroup")
        self.call("UpdateAutoScalingGroup", AutoScalingGroupName=self.id, **params)
        if old.get("Tags") != self.properties.get("Tags"):
            self.call("CreateOrUpdateTags", Tags=self._tags(self.id))
        yield from self._await_capacity()

    def delete(self):
        """It is scaled to zero and not forced, so protected instances are in the way."""
        if self._described() is None:
            return
        name = {"AutoScalingGroupName": self.id}
        self.call("UpdateAutoScalingGroup", MinSize=0, MaxSize=0, DesiredCapacity=0, **name)

        def only_protected():
            instances = (self._described() or {}).get("Instances", [])
            return all(
                each["ProtectedFromScaleIn"] and each["LifecycleState"] == "InService"
                for each in instances
            )

        yield from self.until(only_protected, 60)
        if self._described():
            yield from self.once_free(
                lambda: self.call("DeleteAutoScalingGroup", **name),
                ["ResourceInUse", "ScalingActivityInProgress"],
            )
        yield from self.until(lambda: self._described() is None)
