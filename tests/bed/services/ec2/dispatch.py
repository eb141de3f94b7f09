"""What holds for every EC2 action: dry runs, tags, filters, late ids and the rules of paging."""

import contextlib

from bed.gate.errors import AwsError, NotInBed, Violation
from bed.gate.service import Service
from bed.services.ec2 import filters, plan, tags, visibility
from bed.services.ec2.region import Region

PAGE_LIMITS = {"DescribeInstanceTypes": 100}
# Their lists of names are criteria, where other actions' lists name the very items.
ALWAYS_PAGED = {"DescribeSpotPriceHistory"}


def dry_run(call):
    if call.params.get("DryRun"):
        raise AwsError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")


def _named_items(call):
    names = (name for name in call.params if name.endswith(("Ids", "Names", "InstanceTypes")))
    return None if call.action in ALWAYS_PAGED else next(names, None)


def _listed(call):
    """The member that holds a describing action's items, and their shape."""
    members = call.operation.output_shape.members if call.action.startswith("Describe") else {}
    lists = [name for name, shape in members.items() if shape.type_name == "list"]
    if len(lists) != 1 or members[lists[0]].member.type_name != "structure":
        return None, None
    shape = members[lists[0]].member
    return lists[0], shape.members["Instances"].member if lists == ["Reservations"] else shape


class Ec2(Service):
    def handle(self, call):
        region = Region.of(call)
        tags.check(call)
        visibility.refuse_hidden(region, call)
        if call.action != "RunInstances":
            dry_run(call)
        member, shape = _listed(call)
        result = self._describe(region, call, member, shape) if member else super().handle(call)
        visibility.hide_new(region, call, result)
        return result

    def _describe(self, region, call, member, shape):
        matches, visible = filters.take(call, shape), visibility.test_of(region, call)
        if call.params.get("Filters") and call.action in self.handlers:
            raise NotInBed(f"the filter {call.params['Filters'][0]['Name']}")
        result = super().handle(call)

        def kept(items):
            return [item for item in items if matches(item) and visible(item)]

        if member != "Reservations":
            return result | {member: kept(result.get(member, []))}
        reservations = [each | {"Instances": kept(each["Instances"])} for each in result[member]]
        return {member: [each for each in reservations if each["Instances"]]}

    def facts(self, call):
        if call.action == "RunInstances":  # faults, like policies, see what a template asks for
            with contextlib.suppress(AwsError):
                call.params = plan.with_template(Region.of(call), call.params)
        return plan.facts(Region.of(call), call)

    def page_limit(self, call):
        return None if _named_items(call) else PAGE_LIMITS.get(call.action, 1000)

    def check_page_limit(self, call):
        limit = call.params.get("MaxResults")
        if limit is not None and (member := _named_items(call)):
            message = f"The parameter {member} cannot be used with the parameter maxResults"
            raise Violation("InvalidParameterCombination", message)
        if limit is not None and call.action == "DescribeInstances" and not 5 <= limit <= 1000:
            message = f"Value ( {limit} ) for parameter maxResults is invalid. Expecting 5 to 1000."
            raise Violation("InvalidParameterValue", message)

    def last_token(self, call):
        return "" if call.action == "DescribeSpotPriceHistory" and not call.observed else None


SERVICE = Ec2("ec2")
