"""A warm process of one version of a function, with a key of its role."""

import io
import json
import select
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import zipfile
from pathlib import Path

from bed import layout

RUNTIME = Path(__file__).with_name("runtime.py")


class Sandbox:
    def __init__(self, function, key):
        self.function, self.config = function, function.config
        self._folder = Path(tempfile.mkdtemp(dir=layout.TMP, prefix="lambda-"))
        self._stream = f"{time.strftime('%Y/%m/%d')}/[$LATEST]{uuid.uuid4().hex}"
        zipfile.ZipFile(io.BytesIO(function.code)).extractall(self._folder / "task")
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-B", "-u", RUNTIME],
                cwd=self._folder / "task",
                env=self._environment(key),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._log = (self._folder / "log").open(errors="replace")
        threading.Thread(target=self._end_when_stale, daemon=True).start()

    def _environment(self, key):
        return (
            self.config.get("Environment", {}).get("Variables", {})
            | key.env
            | {
                "AWS_DEFAULT_REGION": self.function.region,
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_ENDPOINT_URL": layout.GATE_URL,
                "AWS_LAMBDA_FUNCTION_NAME": self.config["FunctionName"],
                "AWS_REGION": self.function.region,
                "LAMBDA_TASK_ROOT": str(self._folder / "task"),
                "LANG": "C.UTF-8",
                "PATH": layout.SYSTEM_PATH,
                "_HANDLER": self.config["Handler"],
            }
        )

    def _end_when_stale(self):
        while self._process.poll() is None and not self.function.cloud.closed:
            time.sleep(0.1)
        self.end()
        shutil.rmtree(self._folder, ignore_errors=True)

    def end(self):
        self._process.kill()
        self._process.wait()

    @property
    def usable(self):
        return self._process.poll() is None and self.config is self.function.config

    def run(self, event):
        """Returns {result} or {error}, with the `log`. Call it without the gate's lock."""
        seconds = self.config["Timeout"]
        context = {
            "aws_request_id": str(uuid.uuid4()),
            "function_name": self.config["FunctionName"],
            "invoked_function_arn": self.config["FunctionArn"],
            "log_stream_name": self._stream,
        }
        order = {"event": event, "context": context, "deadline": time.time() + seconds}
        try:
            self._process.stdin.write(json.dumps(order).encode() + b"\n")
            self._process.stdin.flush()
            if select.select([self._process.stdout], [], [], seconds)[0]:
                outcome = json.loads(self._process.stdout.readline())
            else:
                self.end()
                outcome = {"error": f"Task timed out after {seconds:.2f} seconds"}
        except (OSError, ValueError):
            self.end()
            outcome = {"error": "Runtime exited without providing a reason"}
        return outcome | {"log": self._log.read()}
