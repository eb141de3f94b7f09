"""The batch scaler, run every minute: sizes the group, and recovers what dead workers held."""

from __future__ import annotations

import json
import os
import time
import uuid
from typing import Any

import boto3

Row = dict[str, Any]
QUEUE, GROUP = os.environ["QUEUE"], os.environ["GROUP"]
LEASE, BOOT_TIMEOUT = int(os.environ["LEASE"]), int(os.environ["BOOT_TIMEOUT"])
WORKERS, SCALER = ".sky-launch/workers/", ".sky-launch/scaler"
# After so many rounds in which machines never became workers, no more are bought.
MOST_FAILED_BOOTS = 3
MOST_REMINDERS = 500

ec2, scaling, sqs = map(boto3.client, ("ec2", "autoscaling", "sqs"))
table = boto3.resource("dynamodb").Table(os.environ["TABLE"])
Changed = table.meta.client.exceptions.ConditionalCheckFailedException


def rows_in(state: str) -> list[Row]:
    """The index lags, so whatever is done with a row is done on a condition."""
    pages = table.meta.client.get_paginator("query").paginate(
        TableName=table.name,
        IndexName="by-state",
        KeyConditionExpression="#s = :state",
        ExpressionAttributeNames={"#s": "state"},
        ExpressionAttributeValues={":state": state},
    )
    return [row for page in pages for row in page["Items"]]


def save(row: Row, **changes: Any) -> bool:
    try:
        table.put_item(
            Item=row | changes | {"version": uuid.uuid4().hex},
            ConditionExpression="attribute_not_exists(#n) OR #v = :old",
            ExpressionAttributeNames={"#n": "name", "#v": "version"},
            ExpressionAttributeValues={":old": row.get("version", "none")},
        )
    except Changed:
        return False
    return True


def was_reclaimed(instance_id: str) -> bool:
    named = [{"Name": "instance-id", "Values": [instance_id]}]
    pages = ec2.get_paginator("describe_instances").paginate(Filters=named)
    reasons = pages.search("Reservations[].Instances[].StateReason.Code")
    return any(reason.startswith("Server.SpotInstance") for reason in reasons if reason)


def recover(now: int) -> int:
    """Makes the jobs of silent workers wait again, and counts those that run."""
    running = 0
    for job in rows_in("RUNNING"):
        if job["lease"] >= now:
            running += 1
        elif was_reclaimed(job["worker"]):
            reason = "its spot machine was reclaimed"
            save(job, state="WAITING", interruptions=job["interruptions"] + 1, reason=reason)
        else:
            reason = "its worker stopped answering"
            save(job, state="WAITING", failures=job["failures"] + 1, reason=reason)
    return running


def count_messages() -> int:
    name = "ApproximateNumberOfMessages"
    return int(sqs.get_queue_attributes(QueueUrl=QUEUE, AttributeNames=[name])["Attributes"][name])


def drop_test_event() -> int:
    """S3 greets a new queue, which is not worth a machine."""
    dropped = 0
    reply = sqs.receive_message(QueueUrl=QUEUE, MaxNumberOfMessages=10, WaitTimeSeconds=1)
    for message in reply.get("Messages", []):
        held = {"QueueUrl": QUEUE, "ReceiptHandle": message["ReceiptHandle"]}
        if '"s3:TestEvent"' in message["Body"] and '"commands"' not in message["Body"]:
            sqs.delete_message(**held)
            dropped += 1
        else:
            sqs.change_message_visibility(**held, VisibilityTimeout=0)
    return dropped


def remind(now: int) -> int:
    """Gives a message to each job that has long waited by an empty queue."""
    overdue = [job for job in rows_in("WAITING") if job["lease"] + LEASE < now][:MOST_REMINDERS]
    names = [job["name"] for job in overdue if save(job, lease=now)]
    for name in names:
        sqs.send_message(QueueUrl=QUEUE, MessageBody=json.dumps({"job": name}))
    return len(names)


def muster(group: Row, rows: list[Row], now: int) -> tuple[int, int]:
    """Ends the machines that are silent. Counts the workers, and those that never became one."""
    known = {row["name"].removeprefix(WORKERS): row for row in rows}
    alive = stillborn = 0
    for instance in group["Instances"]:
        name, state = instance["InstanceId"], instance["LifecycleState"]
        if not state.startswith(("Pending", "InService")):
            continue
        row = known.pop(name, None)
        if row and row["lease"] < now:
            row = table.get_item(Key={"name": row["name"]}, ConsistentRead=True).get("Item")
        if row is None:
            save({"name": WORKERS + name}, state="WORKER", lease=now + BOOT_TIMEOUT, booting=True)
        elif row["lease"] >= now:
            alive += not row.get("booting")
        elif state == "InService":
            stillborn += bool(row.get("booting"))
            shrink = group["DesiredCapacity"] > group["MinSize"]
            scaling.terminate_instance_in_auto_scaling_group(
                InstanceId=name, ShouldDecrementDesiredCapacity=shrink
            )
            group["DesiredCapacity"] -= shrink
    for row in known.values():
        table.delete_item(Key={"name": row["name"]})
    return alive, stillborn


def handler(_event: object, _context: object) -> Row:
    now, workers = int(time.time()), rows_in("WORKER")
    found = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[GROUP])
    group = next(iter(found["AutoScalingGroups"]), None)
    if group is None or "Status" in group:  # the queue is being deleted
        return {}
    if all(each["ProcessName"] != "AZRebalance" for each in group["SuspendedProcesses"]):
        scaling.suspend_processes(AutoScalingGroupName=GROUP, ScalingProcesses=["AZRebalance"])
    running = recover(now)
    alive, stillborn = muster(group, workers, now)
    waiting = count_messages()
    if 0 < waiting <= 10 and not alive:
        waiting -= drop_test_event()
    if waiting <= 0:
        waiting = remind(now)

    own = table.get_item(Key={"name": SCALER}, ConsistentRead=True).get("Item", {"name": SCALER})
    failed_boots = 0 if alive else int(own.get("failed_boots", 0)) + (stillborn > 0)
    halted = failed_boots >= MOST_FAILED_BOOTS
    wanted = 0 if halted else waiting + running
    # Idle workers are left to retire by themselves, as only they know when no job is in reach.
    size = max(wanted, min(alive, group["DesiredCapacity"]), group["MinSize"])
    size = min(size, group["MaxSize"])
    if size != group["DesiredCapacity"]:
        scaling.set_desired_capacity(AutoScalingGroupName=GROUP, DesiredCapacity=size)
    save(own, state="SCALER", ran=now, failed_boots=failed_boots, halted=halted)
    summary = {"waiting": waiting, "running": running, "workers": alive, "size": size}
    print(json.dumps(summary))
    return summary
