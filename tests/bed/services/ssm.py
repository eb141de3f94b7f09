"""SSM: moto's parameter store, with the public parameters that name the bed's images."""

import json
from datetime import datetime, timezone

from moto.ssm.models import ssm_backends

from bed.gate import backend, regions
from bed.gate.access import Access
from bed.gate.errors import AwsError
from bed.gate.service import Service
from bed.services.ec2 import images

PUBLISHED = datetime(2026, 9, 1, tzinfo=timezone.utc)
# Under these the bed alone answers, since moto's values name images that the bed lacks.
OURS = tuple({"/".join(path.split("/")[:4]) for path in images.PARAMETERS})


class Ssm(Service):
    def page_limit(self, call):
        return 10


SERVICE = Ssm("ssm")


def public_values(region):
    values = {}
    for path, spec in images.PARAMETERS.items():
        values[path] = images.image_id(region, spec)
        if path.endswith("/recommended/image_id"):
            document = {"schema_version": 1, "image_name": spec.name, "image_id": values[path]}
            values[path.removesuffix("/image_id")] = json.dumps(document)
    return values


def _public_parameters(region):
    return {
        name: {
            "Name": name,
            "Type": "String",
            "Value": value,
            "Version": 1,
            "LastModifiedDate": PUBLISHED,
            "ARN": f"arn:{regions.partition_of(region)}:ssm:{region}::parameter{name}",
            "DataType": "text",
        }
        for name, value in public_values(region).items()
    }


@SERVICE.action("GetParameter")
def get_parameter(call):
    name = call.params["Name"]
    if not name.startswith(OURS):
        return call.moto()
    if parameter := _public_parameters(call.region).get(name):
        return {"Parameter": parameter}
    raise AwsError("ParameterNotFound", "")


@SERVICE.action("GetParameters")
def get_parameters(call):
    names, public = sorted(set(call.params["Names"])), _public_parameters(call.region)
    call.params["Names"] = [name for name in names if not name.startswith(OURS)]
    found = call.moto()["Parameters"] if call.params["Names"] else []
    found += [public[name] for name in names if name in public]
    known = {each["Name"] + each.get("Selector", "") for each in found}
    return {"Parameters": found, "InvalidParameters": [n for n in names if n not in known]}


@SERVICE.action("GetParametersByPath")
def get_parameters_by_path(call):
    path = call.params["Path"].rstrip("/") + "/"
    if not path.startswith(OURS):
        return call.moto()
    found = [
        parameter
        for name, parameter in sorted(_public_parameters(call.region).items())
        if name.startswith(path) and (call.params.get("Recursive") or "/" not in name[len(path) :])
    ]
    return {"Parameters": found}


def _arn(region, account, name):
    owner = "" if name.startswith("/aws/service/") else account
    return f"arn:{regions.partition_of(region)}:ssm:{region}:{owner}:parameter/{name.lstrip('/')}"


def _tags(ssm, name):
    return dict(ssm._resource_tags.get("Parameter", {}).get(name, {}))


@SERVICE.access(
    *("GetParameter", "GetParameters", "GetParametersByPath", "GetParameterHistory"),
    *("PutParameter", "DeleteParameter", "DeleteParameters"),
)
def named_parameters(call):
    account, params = call.key.account, call.params
    for name in params.get("Names") or [params.get("Name") or params["Path"]]:
        arn = _arn(call.region, account, name.partition(":")[0])
        yield Access(arn, tags=_tags(ssm_backends[account][call.region], name))
        if params.get("Tags"):
            yield Access(arn, "ssm:AddTagsToResource")


@SERVICE.inventory
def parameters(_cloud):
    return {
        _arn(region, account, name): {
            "kind": "parameter",
            "region": region,
            "account": account,
            "name": name,
            "tags": _tags(ssm, name),
        }
        for account, region, ssm in backend.existing(ssm_backends)
        for name, versions in ssm._parameters.items()
        if versions and not name.startswith("/aws/")
    }
