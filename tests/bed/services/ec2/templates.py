"""Launch templates and their versions."""

import base64
import copy
import re
from dataclasses import dataclass, field

from moto.core.utils import utcnow

from bed.gate.errors import AwsError, NotInBed
from bed.services.ec2 import plan, tags
from bed.services.ec2.dispatch import SERVICE
from bed.services.ec2.region import Region, new_id


@dataclass
class Template:
    """`versions` are by number, each as DescribeLaunchTemplateVersions gives it."""

    id: str
    name: str
    created: dict
    default: int = 1
    versions: dict = field(default_factory=dict)

    def version(self, wanted="$Default"):
        number = {"$Default": self.default, "$Latest": max(self.versions)}.get(wanted, wanted)
        if not str(number).isdigit() or int(number) not in self.versions:
            message = f"Could not find launch template version {wanted} for template {self.id}"
            raise AwsError("InvalidLaunchTemplateId.VersionNotFound", message)
        return self.versions[int(number)] | {"DefaultVersion": int(number) == self.default}


def _describe(region, template):
    return template.created | {
        "LaunchTemplateId": template.id,
        "LaunchTemplateName": template.name,
        "DefaultVersionNumber": template.default,
        "LatestVersionNumber": max(template.versions),
        "Tags": region.tags(template.id),
    }


def _check_data(call, data):
    """EC2 checks little of a template until something is launched from it."""
    if not data:
        raise AwsError("MissingParameter", "A launch template needs at least one parameter.")
    try:
        plan.check_user_data(base64.b64decode(data.get("UserData", ""), validate=True))
    except ValueError:
        raise AwsError(
            "InvalidUserData.Malformed", "Invalid BASE64 encoding of user data."
        ) from None
    if len(call.params.get("VersionDescription", "")) > 255:
        raise plan.invalid("A version's description has 255 characters at most.")
    tags.check_specifications("RunInstances", data.get("TagSpecifications", []))


def _made_by(call):
    return {"CreateTime": utcnow(), "CreatedBy": call.key.arn}


def _add_version(call, template, data):
    number = max(template.versions, default=0) + 1
    template.versions[number] = _made_by(call) | {
        "LaunchTemplateId": template.id,
        "LaunchTemplateName": template.name,
        "VersionNumber": number,
        "VersionDescription": call.params.get("VersionDescription"),
        "LaunchTemplateData": data,
    }
    return template.version(number)


def _once_for_a_token(handler):
    def serve(call):
        region, params = Region.of(call), copy.deepcopy(call.params)
        scope = call.action, params.get("ClientToken")
        earlier, result = region.tokens.get(scope, (params, None))
        if earlier != params:
            raise AwsError("IdempotentParameterMismatch", "Client token already used before.")
        result = result or handler(call)
        if "ClientToken" in params:
            region.tokens[scope] = params, result
        return result

    return serve


@SERVICE.action("CreateLaunchTemplate")
@_once_for_a_token
def create_launch_template(call):
    region, name = Region.of(call), call.params["LaunchTemplateName"]
    if not re.fullmatch(r"[a-zA-Z0-9().\-/_]+", name):
        message = "A launch template name may contain only letters, numbers and - ( ) . / _"
        raise AwsError("InvalidLaunchTemplateName.MalformedException", message)
    if any(each.name == name for each in region.templates.values()):
        message = "Launch template name already in use."
        raise AwsError("InvalidLaunchTemplateName.AlreadyExistsException", message)
    _check_data(call, call.params["LaunchTemplateData"])
    template = Template(new_id("lt"), name, _made_by(call))
    _add_version(call, template, call.params["LaunchTemplateData"])
    region.templates[template.id] = template
    region.tag(template.id, call.params, "launch-template")
    return {"LaunchTemplate": _describe(region, template)}


@SERVICE.action("CreateLaunchTemplateVersion")
@_once_for_a_token
def create_launch_template_version(call):
    template, data = Region.of(call).template(call.params), call.params["LaunchTemplateData"]
    _check_data(call, data)
    if source := call.params.get("SourceVersion"):
        data = template.version(source)["LaunchTemplateData"] | data
    return {"LaunchTemplateVersion": _add_version(call, template, data)}


@SERVICE.action("ModifyLaunchTemplate")
def modify_launch_template(call):
    region = Region.of(call)
    template = region.template(call.params)
    template.default = template.version(call.params.get("DefaultVersion", "$Default"))[
        "VersionNumber"
    ]
    return {"LaunchTemplate": _describe(region, template)}


@SERVICE.action("DeleteLaunchTemplate")
def delete_launch_template(call):
    """A group that uses it does not stand in the way; its launches fail from then on."""
    region = Region.of(call)
    template = region.templates.pop(region.template(call.params).id)
    return {"LaunchTemplate": _describe(region, template)}


@SERVICE.action("DescribeLaunchTemplates")
def describe_launch_templates(call):
    region = Region.of(call)
    named = [
        region.template({member: value})
        for member in ("LaunchTemplateId", "LaunchTemplateName")
        for value in call.params.get(member + "s", [])
    ]
    found = named or region.templates.values()
    return {"LaunchTemplates": [_describe(region, each) for each in found]}


@SERVICE.action("DescribeLaunchTemplateVersions")
def describe_launch_template_versions(call):
    template = Region.of(call).template(call.params)
    if call.params.keys() & {"MinVersion", "MaxVersion"}:
        raise NotInBed("a range of a launch template's versions")
    wanted = call.params.get("Versions") or sorted(template.versions, reverse=True)
    return {"LaunchTemplateVersions": [template.version(each) for each in wanted]}


@SERVICE.action("DeleteLaunchTemplateVersions", "GetLaunchTemplateData")
def not_covered(call):
    raise NotInBed(call.action)
