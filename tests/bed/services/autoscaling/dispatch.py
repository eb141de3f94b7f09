"""What holds for every Auto Scaling action: what is covered, whose it is, and the inventory."""

from bed.gate.access import Access
from bed.gate.errors import NotInBed
from bed.gate.service import Service
from bed.services.autoscaling.model import every_group, groups_in, invalid


class AutoScaling(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"autoscaling:{call.action}")
        return super().handle(call)

    def check_page_limit(self, call):
        if call.params.get("MaxRecords", 1) > (50 if call.action.endswith("Instances") else 100):
            raise invalid(f"MaxRecords is too high for {call.action}")


SERVICE = AutoScaling("autoscaling")


@SERVICE.access()
def accesses(call):
    params, groups = call.params, groups_in(call)
    if call.action.startswith("Describe"):
        yield Access()
        return
    names = [tag.get("ResourceId") for tag in params.get("Tags", [])]
    names += [name for name, each in groups.items() if params.get("InstanceId") in each.members]
    if "AutoScalingGroupName" in params:
        names = [params["AutoScalingGroupName"]]
    for name in dict.fromkeys(names or ["*"]):
        if group := groups.get(name):
            yield Access(group.arn, tags=group.tags)
        else:
            yield Access(call.arn(f"autoScalingGroup:*:autoScalingGroupName/{name}"))


@SERVICE.inventory
def inventory(cloud):
    return {
        group.arn: {
            "kind": "auto-scaling-group",
            "region": group.region.name,
            "account": group.region.account,
            "name": group.name,
            "tags": dict(group.tags),
        }
        for group in every_group(cloud)
    }
