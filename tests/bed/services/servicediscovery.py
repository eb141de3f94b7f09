"""Cloud Map: HTTP namespaces, which take a moment to come and to go, and the services in them."""

import secrets

from bed.gate.errors import AwsError, NotInBed
from bed.gate.service import Service

MOMENT = 0.3


class CloudMap(Service):
    def handle(self, call):
        if call.action not in self.handlers:
            raise NotInBed(f"servicediscovery:{call.action}")
        return super().handle(call)


SERVICE = CloudMap("servicediscovery")


def _table(call, name):
    return call.cloud.store(name).setdefault((call.key.account, call.region), {})


def _namespace(call, key):
    namespace = _table(call, "namespaces").get(key)
    if namespace is None:
        raise AwsError("NamespaceNotFound", f"Namespace {key} was not found.")
    return namespace


def _begin(call, kind, namespace, finish):
    """Until an operation on a namespace has ended, it takes no other."""
    key, operations = secrets.token_hex(16), _table(call, "cloud map operations")
    for other in operations.values():
        if other["Status"] == "PENDING" and other["name"] == namespace["Name"]:
            raise AwsError("DuplicateRequest", f"Operation {other['Id']} is in progress.")
    targets = {"NAMESPACE": namespace["Id"]}
    operations[key] = {"Id": key, "Type": kind, "Status": "PENDING", "Targets": targets}
    operations[key]["name"] = namespace["Name"]

    def end():
        finish()
        operations[key]["Status"] = "SUCCESS"

    call.cloud.later(MOMENT, end)
    return {"OperationId": key}


def _without(entry, *names):
    return {name: value for name, value in entry.items() if name not in names}


@SERVICE.action("CreateHttpNamespace")
def create_http_namespace(call):
    name, namespaces = call.params["Name"], _table(call, "namespaces")
    if any(each["Name"] == name for each in namespaces.values()):
        raise AwsError("NamespaceAlreadyExists", f"A namespace named {name} already exists.")
    key = "ns-" + secrets.token_hex(8)
    namespace = {"Id": key, "Arn": call.arn(f"namespace/{key}"), "Name": name, "Type": "HTTP"}
    namespace["Tags"] = call.params.get("Tags", [])
    return _begin(call, "CREATE_NAMESPACE", namespace, lambda: namespaces.update({key: namespace}))


@SERVICE.action("DeleteNamespace")
def delete_namespace(call):
    key, namespaces = call.params["Id"], _table(call, "namespaces")
    namespace = _namespace(call, key)
    if key in _table(call, "cloud map services").values():
        raise AwsError("ResourceInUse", "Namespace has associated services; delete them first.")
    return _begin(call, "DELETE_NAMESPACE", namespace, lambda: namespaces.pop(key))


@SERVICE.action("GetOperation")
def get_operation(call):
    operation = _table(call, "cloud map operations").get(call.params["OperationId"])
    if operation is None:
        raise AwsError("OperationNotFound", "No operation exists with the specified ID.")
    return {"Operation": _without(operation, "name")}


@SERVICE.action("ListNamespaces")
def list_namespaces(call):
    found = list(_table(call, "namespaces").values())
    for each in call.params.get("Filters", []):
        if each["Name"] != "NAME" or each.get("Condition", "EQ") != "EQ":
            raise NotInBed(f"the filter {each}")
        found = [namespace for namespace in found if namespace["Name"] in each["Values"]]
    return {"Namespaces": [_without(each, "Tags") for each in found]}


@SERVICE.action("ListTagsForResource")
def list_tags_for_resource(call):
    for each in _table(call, "namespaces").values():
        if each["Arn"] == call.params["ResourceARN"]:
            return {"Tags": each["Tags"]}
    raise AwsError("ResourceNotFoundException", "The resource does not exist.")


@SERVICE.action("CreateService")
def create_service(call):
    key = "srv-" + secrets.token_hex(8)
    _table(call, "cloud map services")[key] = _namespace(call, call.params["NamespaceId"])["Id"]
    return {"Service": {"Id": key, "Name": call.params["Name"]}}


@SERVICE.inventory
def inventory(cloud):
    return {
        each["Arn"]: {
            "kind": "namespace",
            "region": region,
            "account": account,
            "name": each["Name"],
            "tags": {tag["Key"]: tag["Value"] for tag in each["Tags"]},
        }
        for (account, region), namespaces in cloud.store("namespaces").items()
        for each in namespaces.values()
    }
