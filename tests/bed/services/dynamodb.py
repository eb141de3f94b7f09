"""DynamoDB: moto's tables, with short pages and batches that are left half done."""

import math

from moto.dynamodb.models import dynamodb_backends

from bed.gate import backend
from bed.gate.access import Access, tag_dict
from bed.gate.errors import AwsError
from bed.gate.paging import PAGES_OF_A_LONG_LIST, SMALL_PAGE
from bed.gate.service import Service

SERVICE = Service("dynamodb")
TRANSACTED = {
    "ConditionCheck": "ConditionCheckItem",
    "Delete": "DeleteItem",
    "Get": "GetItem",
    "Put": "PutItem",
    "Update": "UpdateItem",
}


def _table_arn(call, name):
    return name if name.startswith("arn:") else call.arn(f"table/{name}")


@SERVICE.access()
def _access(call):
    params = call.params
    if "TableName" in params:
        index = f"/index/{params['IndexName']}" if "IndexName" in params else ""
        yield Access(_table_arn(call, params["TableName"]) + index)
    elif "RequestItems" in params:
        yield from (Access(_table_arn(call, name)) for name in params["RequestItems"])
    elif "TransactItems" in params:
        for kind, item in (pair for each in params["TransactItems"] for pair in each.items()):
            yield Access(_table_arn(call, item["TableName"]), f"dynamodb:{TRANSACTED[kind]}")
    else:
        yield Access(params.get("ResourceArn", "*"))


@SERVICE.inventory
def _inventory(_cloud):
    return {
        table.table_arn: {"kind": "table", "name": name, "region": region, "account": account}
        | {"tags": tag_dict(table.tags)}
        for account, region, tables in backend.existing(dynamodb_backends)
        for name, table in tables.tables.items()
    }


def _strict(call):
    return call.cloud.settings.paging and not call.observed


@SERVICE.action("Query", "Scan")
def read_a_page(call):
    """AWS ends a page at 1 MB, so a caller can count on no number of items."""
    table = dynamodb_backends[call.key.account][call.region].tables.get(call.params["TableName"])
    if table and _strict(call):
        small = max(SMALL_PAGE, math.ceil(len(table) / PAGES_OF_A_LONG_LIST))
        call.params["Limit"] = min(small, call.params.get("Limit", small))
    return call.moto()


@SERVICE.action("DeleteTable")
def delete_table(call):
    name = call.params["TableName"].rpartition("/")[2]
    if name not in dynamodb_backends[call.key.account][call.region].tables:
        message = f"Requested resource not found: Table: {name} not found"
        raise AwsError("ResourceNotFoundException", message)
    return call.moto()


@SERVICE.action("BatchWriteItem")
def batch_write_item(call):
    batches, left = call.params["RequestItems"], {}
    if sum(map(len, batches.values())) > 25:
        message = "Too many items requested for the BatchWriteItem call"
        raise AwsError("ValidationException", message)
    for name, writes in batches.items():
        if _strict(call) and len(writes) > SMALL_PAGE:
            left[name] = [writes.pop()]
    return call.moto() | {"UnprocessedItems": left}


@SERVICE.action("BatchGetItem")
def batch_get_item(call):
    left = {}
    for name, asked in call.params["RequestItems"].items():
        if _strict(call) and SMALL_PAGE < len(asked["Keys"]) <= 100:
            left[name] = asked | {"Keys": [asked["Keys"].pop()]}
    return call.moto() | {"UnprocessedKeys": left}
