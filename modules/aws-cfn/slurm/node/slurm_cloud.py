"""The head's calls to AWS: instances, the table's rows and the zone's records."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from slurm_control import SlurmError
from slurm_design import Design, Resource, batches

STACK_TAG = "sky-launch:stack"
RECORD_SECONDS = 60
ROWS_IN_A_BATCH, RECORDS_IN_A_BATCH, INSTANCES_IN_A_CALL = 25, 400, 500
BATCH_ATTEMPTS = 8
SHORTAGES = {
    "InstanceLimitExceeded",
    "InsufficientFreeAddressesInSubnet",
    "InsufficientHostCapacity",
    "InsufficientInstanceCapacity",
    "InsufficientReservedInstanceCapacity",
    "MaxSpotInstanceCountExceeded",
    "ReservationCapacityExceeded",
    "SpotMaxPriceTooLow",
    "UnfulfillableCapacity",
    "Unsupported",
    "VcpuLimitExceeded",
    "VolumeLimitExceeded",
}
CLIENT = Config(retries={"mode": "standard", "max_attempts": 4}, connect_timeout=5, read_timeout=60)


class CloudError(Exception):
    pass


class Shortage(CloudError):
    """A lack of capacity or quota."""


FAILURES = (BotoCoreError, ClientError, CloudError, SlurmError)


@dataclass(frozen=True)
class Instance:
    id: str
    state: str
    address: str | None
    reason: str

    @property
    def is_alive(self) -> bool:
        return self.state in ("pending", "running")

    @property
    def is_ended(self) -> bool:
        return self.state in ("shutting-down", "terminated")


def code_of(error: Exception) -> str:
    return str(getattr(error, "response", {}).get("Error", {}).get("Code", ""))


def _instance(described: dict[str, Any]) -> Instance:
    return Instance(
        described["InstanceId"],
        described["State"]["Name"],
        described.get("PrivateIpAddress"),
        described.get("StateReason", {}).get("Message", ""),
    )


def _raise_shortage(response: tuple[Any, dict[str, Any]] | None, **_: Any) -> None:
    """A lack of capacity comes as HTTP 500, which boto3 would send again and again."""
    error = response[1].get("Error", {}) if response else {}
    if error.get("Code") in SHORTAGES:
        raise Shortage(f"{error['Code']}: {error.get('Message', '')}")


class Cloud:
    def __init__(self, design: Design) -> None:
        self._design = design
        self._session = boto3.Session(region_name=design.region)

    @functools.cached_property
    def _ec2(self) -> Any:
        client = self._session.client("ec2", config=CLIENT)
        client.meta.events.register_first("needs-retry.ec2.RunInstances", _raise_shortage)
        return client

    @functools.cached_property
    def _dynamodb(self) -> Any:
        return self._session.client("dynamodb", config=CLIENT)

    def _route53(self) -> Any:
        if not self._design.dns_role:
            return self._session.client("route53", config=CLIENT)
        keys = self._session.client("sts", config=CLIENT).assume_role(
            RoleArn=self._design.dns_role, RoleSessionName="sky-launch-slurm-head"
        )["Credentials"]
        return self._session.client(
            "route53",
            config=CLIENT,
            aws_access_key_id=keys["AccessKeyId"],
            aws_secret_access_key=keys["SecretAccessKey"],
            aws_session_token=keys["SessionToken"],
        )

    def launch(self, resource: Resource, count: int) -> list[Instance]:
        """As many as there are to be had, up to `count`."""
        template = {"LaunchTemplateId": resource.launch_template, "Version": resource.version}
        reply = self._ec2.run_instances(LaunchTemplate=template, MinCount=1, MaxCount=count)
        return [_instance(each) for each in reply["Instances"]]

    def instances(self) -> dict[str, Instance]:
        """The stack's compute instances, in any state."""
        ours = [{"Name": f"tag:{STACK_TAG}", "Values": [self._design.stack_id]}]
        pages = self._ec2.get_paginator("describe_instances").paginate(Filters=ours)
        return {
            each["InstanceId"]: _instance(each)
            for page in pages
            for reservation in page["Reservations"]
            for each in reservation["Instances"]
        }

    def terminate(self, ids: Sequence[str]) -> None:
        """One id that EC2 does not know makes it end none, so then each is tried alone."""
        for batch in batches(ids, INSTANCES_IN_A_CALL):
            try:
                self._ec2.terminate_instances(InstanceIds=list(batch))
            except ClientError as error:
                if len(batch) > 1:
                    for each in batch:
                        self.terminate([each])
                elif code_of(error) != "InvalidInstanceID.NotFound":
                    raise

    def console(self, instance: str) -> str:
        try:
            reply = self._ec2.get_console_output(InstanceId=instance, Latest=True)
        except ClientError:  # only a Nitro instance that runs has a latest output
            reply = self._ec2.get_console_output(InstanceId=instance)
        return str(reply.get("Output", ""))

    def write_rows(self, rows: Sequence[dict[str, str]], deleted: Sequence[str] = ()) -> None:
        requests: list[dict[str, Any]] = [
            {"PutRequest": {"Item": {name: {"S": text} for name, text in row.items()}}}
            for row in rows
        ]
        requests += [{"DeleteRequest": {"Key": {"Id": {"S": name}}}} for name in deleted]
        for batch in batches(requests, ROWS_IN_A_BATCH):
            left = {self._design.table: list(batch)}
            for attempt in range(BATCH_ATTEMPTS):
                left = self._dynamodb.batch_write_item(RequestItems=left).get("UnprocessedItems")
                if not left:
                    break
                time.sleep(0.05 * 2**attempt)
            else:
                raise CloudError(f"DynamoDB keeps putting off writes to {self._design.table}")

    def write_records(self, addresses: dict[str, str]) -> None:
        if addresses:
            self._change_records(self._route53(), "UPSERT", list(addresses.items()))

    def delete_records(self, addresses: dict[str, str]) -> None:
        if addresses:
            self._change_records(self._route53(), "DELETE", list(addresses.items()))

    def _change_records(self, client: Any, action: str, pairs: Sequence[tuple[str, str]]) -> None:
        """A batch is all or nothing, so one with a record that is gone already is halved."""
        for batch in batches(pairs, RECORDS_IN_A_BATCH):
            changes = [
                {"Action": action, "ResourceRecordSet": self._record(*pair)} for pair in batch
            ]
            try:
                client.change_resource_record_sets(
                    HostedZoneId=self._design.zone, ChangeBatch={"Changes": changes}
                )
            except ClientError as error:
                if action != "DELETE" or code_of(error) != "InvalidChangeBatch":
                    raise
                if len(batch) > 1:
                    self._change_records(client, action, batch[: len(batch) // 2])
                    self._change_records(client, action, batch[len(batch) // 2 :])

    def _record(self, node: str, address: str) -> dict[str, Any]:
        return {
            "Name": f"{node}.{self._design.domain}.",
            "Type": "A",
            "TTL": RECORD_SECONDS,
            "ResourceRecords": [{"Value": address}],
        }
