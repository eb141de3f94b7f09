"""The stack's clean-up function. Once the head is gone, it ends the compute nodes and deletes
their DNS records, either of which would keep the stack from being deleted."""

import json
import re
import time
import urllib.request
from collections.abc import Callable
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

CLIENT = Config(retries={"mode": "standard", "max_attempts": 8}, connect_timeout=5, read_timeout=20)
NOT_ENDED = ["pending", "running", "stopping", "stopped", "shutting-down"]
NODE_NAME = r"[a-z][a-z0-9-]*-(st|dy)-[a-z][a-z0-9-]*-[0-9]+"
BATCH = 400
SECONDS_TO_ANSWER = 60


def end_nodes(stack_id: str, pause: Callable[[str], None]) -> None:
    client = boto3.client("ec2", config=CLIENT)
    filters = [
        {"Name": "tag:sky-launch:stack", "Values": [stack_id]},
        {"Name": "instance-state-name", "Values": NOT_ENDED},
    ]
    while True:
        pages = client.get_paginator("describe_instances").paginate(Filters=filters)
        left = list(pages.search("Reservations[].Instances[]"))
        if not left:
            return
        ids = [each["InstanceId"] for each in left if each["State"]["Name"] != "shutting-down"]
        for start in range(0, len(ids), BATCH):
            client.terminate_instances(InstanceIds=ids[start : start + BATCH])
        pause(f"{len(left)} compute nodes have not ended")


def is_ours(record: dict[str, Any], domain: str, whole_zone: bool) -> bool:
    """Whole labels count: the domain dev.example.com has nothing under ml-dev.example.com."""
    if whole_zone:
        return not (record["Name"] == f"{domain}." and record["Type"] in ("SOA", "NS"))
    label, _, parent = record["Name"].partition(".")
    return record["Type"] == "A" and parent == f"{domain}." and bool(re.fullmatch(NODE_NAME, label))


def dns_client(role: str | None) -> Any:
    if not role:
        return boto3.client("route53", config=CLIENT)
    keys = boto3.client("sts", config=CLIENT).assume_role(
        RoleArn=role, RoleSessionName="sky-launch-slurm-cleanup"
    )["Credentials"]
    return boto3.client(
        "route53",
        config=CLIENT,
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
        aws_session_token=keys["SessionToken"],
    )


def delete_records(properties: dict[str, str], pause: Callable[[str], None]) -> None:
    """Goes on until a listing shows none, as a write may have been under way."""
    client, zone = dns_client(properties.get("DnsRole")), properties["Zone"]
    domain, whole_zone = properties["Domain"].lower(), properties["ZoneOwner"] == "stack"
    while True:
        try:
            pages = client.get_paginator("list_resource_record_sets").paginate(HostedZoneId=zone)
            records = pages.search("ResourceRecordSets[]")
            ours = [record for record in records if is_ours(record, domain, whole_zone)]
            if not ours:
                return
            for start in range(0, len(ours), BATCH):
                batch = ours[start : start + BATCH]
                changes = [{"Action": "DELETE", "ResourceRecordSet": each} for each in batch]
                client.change_resource_record_sets(
                    HostedZoneId=zone, ChangeBatch={"Changes": changes}
                )
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchHostedZone":
                return
            if error.response["Error"]["Code"] != "InvalidChangeBatch":
                raise
        pause(f"records keep appearing in the zone {zone}")


def answer(event: dict[str, Any], failure: str | None) -> None:
    reply = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    reply["Status"] = "FAILED" if failure else "SUCCESS"
    reply["Reason"] = (failure or "")[:1000]
    # Under another id an update would count as a replacement, and be followed by a Delete.
    reply["PhysicalResourceId"] = event.get("PhysicalResourceId", "cleanup")
    request = urllib.request.Request(
        event["ResponseURL"], json.dumps(reply).encode(), {"Content-Type": ""}, method="PUT"
    )
    urllib.request.urlopen(request, timeout=20).close()


def handler(event: dict[str, Any], context: Any) -> None:
    def pause(why: str) -> None:
        if context.get_remaining_time_in_millis() < SECONDS_TO_ANSWER * 1000:
            raise TimeoutError(f"{why}; delete the stack again")
        time.sleep(1)

    failure = None
    try:
        if event["RequestType"] == "Delete":
            end_nodes(event["StackId"], pause)
            if "Zone" in event["ResourceProperties"]:
                delete_records(event["ResourceProperties"], pause)
    except Exception as error:  # without an answer, CloudFormation would wait in vain
        failure = str(error) or repr(error)
    answer(event, failure)
