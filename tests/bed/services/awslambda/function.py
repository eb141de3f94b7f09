"""A function: who may invoke it, and its runs."""

import threading
import time
from concurrent.futures import Future
from fnmatch import fnmatchcase

from bed.gate import authorization
from bed.gate.cloud import LOCK
from bed.services.awslambda.sandbox import Sandbox

PRINCIPAL = "lambda.amazonaws.com"


class Function:
    """`config` is replaced, never changed, so that a sandbox can tell when it is stale."""

    def __init__(self, cloud, config, code, tags):
        self.cloud, self.config, self.code, self.tags = cloud, config, code, tags
        self.arn = config["FunctionArn"]
        _, _, _, self.region, self.account, _, self.name = self.arn.split(":")
        self.permissions = {}
        self._warm = []

    @property
    def exists(self):
        return not self.cloud.closed and self.cloud.store("lambda").get(self.arn) is self

    def admits(self, service, source_arn):
        return any(
            each["Principal"] == service
            and fnmatchcase("lambda:InvokeFunction", each["Action"])
            and fnmatchcase(source_arn, each.get("SourceArn", "*"))
            for each in self.permissions.values()
        )

    def start(self, event, retries=0):
        """Runs it in the background. The future's value is what `Bed.function_runs` lists."""
        future = Future()
        arguments = (event, retries, future)
        threading.Thread(target=self._run_with_retries, args=arguments, daemon=True).start()
        return future

    def cool(self):
        while self._warm:
            self._warm.pop().end()

    def _run_with_retries(self, event, retries, future):
        outcome = self._run(event)
        for attempt in range(1, retries + 1):
            if outcome["error"] is None:
                break
            time.sleep(attempt * self.cloud.settings.minute)
            if self.exists:
                outcome = self._run(event)
        future.set_result(outcome)

    def _run(self, event):
        outcome = {"name": self.name, "event": event, "result": None, "error": None, "log": ""}
        with LOCK:
            sandbox = self._sandbox()
        outcome |= sandbox.run(event) if sandbox else {"error": "Lambda cannot assume the role"}
        with LOCK:
            runs = self.cloud.store("function runs")
            runs[len(runs)] = outcome
            if sandbox and sandbox.usable and self.exists:
                self._warm.append(sandbox)
            elif sandbox:
                sandbox.end()
        return outcome

    def _sandbox(self):
        if self._warm:
            return self._warm.pop()
        key = self.exists and authorization.role_key(
            self.cloud, self.config["Role"], self.name, PRINCIPAL
        )
        return Sandbox(self, key) if key else None
