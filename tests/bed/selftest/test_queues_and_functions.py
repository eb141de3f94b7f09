"""SQS, DynamoDB, Lambda and scheduled rules."""

import io
import json
import zipfile

from bed.api import wait_until
from bed.selftest.helpers import refused

SENDER = """
import boto3

def handler(event, context):
    print("sending")
    boto3.client("sqs").send_message(QueueUrl=event["queue"], MessageBody="hello")
    return context.function_name
"""


def test_a_message_comes_back_and_old_receipts_go_stale(bed, user):
    sqs = user("sqs")
    queue = {"QueueUrl": sqs.create_queue(QueueName="q")["QueueUrl"]}
    sqs.send_message(**queue, MessageBody="é")
    (first,) = sqs.receive_message(**queue, VisibilityTimeout=12 * 3600)["Messages"]
    assert "Messages" not in sqs.receive_message(**queue)
    bed.configure(queue_offset=11 * 3600)
    held = queue | {"ReceiptHandle": first["ReceiptHandle"]}
    with refused("InvalidParameterValue", saying="beyond the limit"):
        sqs.change_message_visibility(**held, VisibilityTimeout=7200)
    sqs.change_message_visibility(**held, VisibilityTimeout=1)
    (second,) = sqs.receive_message(**queue, WaitTimeSeconds=20)["Messages"]
    sqs.delete_message(**held)
    counts = sqs.get_queue_attributes(**queue, AttributeNames=["All"])["Attributes"]
    assert (second["Body"], counts["ApproximateNumberOfMessagesNotVisible"]) == ("é", "1")
    with refused("InvalidMessageContents"):
        sqs.send_message(**queue, MessageBody="\x01")
    assert [each["kind"] for each in bed.inventory().values()] == ["queue"]
    sqs.delete_queue(**queue)
    with refused("AWS.SimpleQueueService.QueueDeletedRecently"):
        sqs.create_queue(QueueName="q")


def test_tables_page_and_leave_batches_half_done(bed, user):
    dynamodb = user("dynamodb")
    dynamodb.create_table(
        TableName="table",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    puts = [{"PutRequest": {"Item": {"id": {"S": str(number)}}}} for number in range(6)]
    reply = dynamodb.batch_write_item(RequestItems={"table": puts})
    assert reply["UnprocessedItems"] == {"table": puts[5:]}
    pages = dynamodb.get_paginator("scan").paginate(TableName="table")
    assert [page["Count"] for page in pages] == [2, 2, 1]
    assert [each["kind"] for each in bed.inventory().values()] == ["table"]


def test_a_rule_runs_a_function_with_the_rights_of_its_role(bed):
    iam, sqs, functions, events = map(bed.client, ("iam", "sqs", "lambda", "events"))
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole"}
    trust["Principal"] = {"Service": "lambda.amazonaws.com"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = iam.create_role(RoleName="role", AssumeRolePolicyDocument=document)["Role"]["Arn"]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("index.py", SENDER)
    arn = functions.create_function(
        FunctionName="sender",
        Runtime="python3.13",
        Handler="index.handler",
        Role=role,
        Timeout=120,
        Code={"ZipFile": archive.getvalue()},
    )["FunctionArn"]
    queue = sqs.create_queue(QueueName="q")["QueueUrl"]
    event = json.dumps({"queue": queue})

    denied = functions.invoke(FunctionName="sender", Payload=event)
    assert denied["FunctionError"] and b"sqs:SendMessage" in denied["Payload"].read()

    allow = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "arn:aws:sqs:*:*:q"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [allow]})
    iam.put_role_policy(RoleName="role", PolicyName="send", PolicyDocument=document)
    bed.configure(minute=0.2)
    rule = events.put_rule(Name="rule", ScheduleExpression="rate(1 minute)")["RuleArn"]
    events.put_targets(Rule="rule", Targets=[{"Id": "1", "Arn": arn, "Input": event}])
    functions.add_permission(
        FunctionName="sender",
        StatementId="rule",
        Action="lambda:InvokeFunction",
        Principal="events.amazonaws.com",
        SourceArn=rule,
    )
    (run, *_) = wait_until(lambda: bed.function_runs()[1:], "a scheduled run")
    assert (run["result"], run["error"], run["log"]) == ("sender", None, "sending\n")
    assert sqs.receive_message(QueueUrl=queue)["Messages"][0]["Body"] == "hello"
