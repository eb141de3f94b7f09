"""The process in which a function runs: it answers each line of standard input with a line."""

import importlib
import json
import os
import sys
import time
import traceback
import types
import urllib.request


def _respond(event, context, status, data, physicalResourceId=None, noEcho=False, reason=None):
    """`cfnresponse.send`, which CloudFormation adds to inline code."""
    reply = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")} | {
        "Status": status,
        "Reason": reason or f"See the details in CloudWatch Log Stream: {context.log_stream_name}",
        "PhysicalResourceId": physicalResourceId or context.log_stream_name,
        "NoEcho": noEcho,
        "Data": data,
    }
    body, headers = json.dumps(reply).encode(), {"Content-Type": ""}
    urllib.request.urlopen(
        urllib.request.Request(event["ResponseURL"], body, headers, method="PUT")
    )


def _run(order):
    context = types.SimpleNamespace(
        get_remaining_time_in_millis=lambda: int((order["deadline"] - time.time()) * 1000),
        **order["context"],
    )
    module, _, name = os.environ["_HANDLER"].rpartition(".")
    try:
        handler = getattr(importlib.import_module(module), name)
        return json.dumps({"result": handler(order["event"], context)})
    except Exception as error:
        traceback.print_exc()
        return json.dumps({"error": f"{type(error).__name__}: {error}"})


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, os.environ["LAMBDA_TASK_ROOT"])
    sys.modules["cfnresponse"] = types.SimpleNamespace(
        send=_respond, SUCCESS="SUCCESS", FAILED="FAILED"
    )
    for line in sys.stdin:
        print(_run(json.loads(line)), file=answers, flush=True)


if __name__ == "__main__":
    main()
