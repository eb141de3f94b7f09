"""Creating, updating and deleting a whole stack. Each operation is a generator."""

from bed.cfn import lifecycle, parameters, schema, template, validation
from bed.cfn.resource import Failed


def _walk(stack, waits_for, work, persist=False):
    """Does the work for each name after those it waits for, and returns those that failed.

    A failure or an interruption cancels the rest, unless it is to `persist`.
    """
    waiting, running, failed, done = dict(waits_for), {}, [], set()
    while True:
        for name in [name for name, needs in waiting.items() if needs & waits_for.keys() <= done]:
            del waiting[name]
            running[name] = work(name)
        if not running:
            return failed
        for name, steps in list(running.items()):
            try:
                next(steps)
            except StopIteration as end:
                del running[name]
                (done.add if end.value else failed.append)(name)
        if not persist and (failed or stack.interrupted):
            for steps in running.values():
                steps.close()
            return failed + list(running)
        yield


def _failures(verb, names):
    return f"The following resource(s) failed to {verb}: [{', '.join(names)}]."


def _graph(scope):
    wanted = scope.present("Resources")
    resources = scope.template["Resources"]
    return wanted, {n: template.needs(each, resources, scope.holds) for n, each in wanted.items()}


def outputs_of(scope):
    return [
        {
            "OutputKey": name,
            "OutputValue": schema.text_of(scope.value(output["Value"])),
            "Description": output.get("Description"),
            "ExportName": scope.value(output.get("Export", {})).get("Name"),
        }
        for name, output in scope.present("Outputs").items()
    ]


def _finish(stack, failed, verb):
    """Sets the outputs, or returns why the operation has failed."""
    if stack.interrupted or failed:
        return stack.interrupted or _failures(verb, failed)
    try:
        stack.outputs = outputs_of(stack.scope())
    except Failed as error:
        return str(error)
    return None


def _remove(stack, resources, keeps):
    """Deletes resources, given by name, each after those that need it."""
    users = {n: {o for o, other in resources.items() if n in other.needs} for n in resources}

    def remove(name):
        return lifecycle.delete(resources[name], keeps(resources[name]))

    return (yield from _walk(stack, users, remove, persist=True))


def _is_retained(resource, policy="DeletionPolicy", new=False, retain_new=True):
    word = resource.definition.get(policy, "Delete")
    return word.startswith("Retain") if not new else word == "Retain" and retain_new


def _left(stack):
    ended = ("DELETE_COMPLETE", "DELETE_SKIPPED")
    return {name: each for name, each in stack.resources.items() if each.status not in ended}


def _tear_down(stack, verb, keeps):
    failed = yield from _remove(stack, _left(stack), keeps)
    if failed:
        stack.become(f"{verb}_FAILED", _failures("delete", failed))
    else:
        stack.outputs = []
        stack.become(f"{verb}_COMPLETE")


def delete(stack, retained=()):
    yield from _tear_down(
        stack, "DELETE", lambda each: each.logical_id in retained or _is_retained(each)
    )


def create(stack, on_failure, retain_new):
    scope = stack.scope()
    wanted, graph = _graph(scope)

    def make(name):
        resource = stack.resources[name] = lifecycle.new_resource(stack, name, wanted[name])
        resource.needs = graph[name]
        return (yield from lifecycle.create(resource, scope))

    stack.interrupted = parameters.absent(stack, scope.template, scope.parameters)
    stack.validation_errors = validation.property_errors(stack, stack.version)
    if stack.validation_errors:
        stack.interrupted = validation.stack_reason(stack.validation_errors)
    failed = [] if stack.interrupted else (yield from _walk(stack, graph, make))
    reason = _finish(stack, failed, "create")
    if reason is None:
        stack.become("CREATE_COMPLETE")
    elif on_failure == "DO_NOTHING":
        stack.become("CREATE_FAILED", reason)
    else:
        verb = "DELETE" if on_failure == "DELETE" else "ROLLBACK"
        stack.become(f"{verb}_IN_PROGRESS", f"{reason} {verb.title()} requested by user.")
        retain_new |= verb == "DELETE"  # AWS promises RetainExceptOnCreate only of a rollback
        yield from _tear_down(
            stack, verb, lambda each: _is_retained(each, new=True, retain_new=retain_new)
        )


def must_replace(resource, properties):
    old = resource.properties
    return any(
        name in resource.replaced_by
        or schema.recreation(resource.type, name, old.get(name), properties.get(name)) == "Always"
        for name in old.keys() | properties.keys()
        if old.get(name) != properties.get(name)
    )


class Update:
    """An update, and what it must remember in order to roll back."""

    def __init__(self, stack, version):
        self.stack, self.old_version, self.old_resources = stack, stack.version, _left(stack)
        self.scope = stack.scope(version)
        self.wanted, self.graph = _graph(self.scope)
        self.made, self.changed = {}, []
        stack.version = version

    def _make(self, name, verb):
        resource = lifecycle.new_resource(self.stack, name, self.wanted[name])
        resource.needs = self.graph[name]
        self.made[name] = self.stack.resources[name] = resource
        return (yield from lifecycle.create(resource, self.scope, verb))

    def _bring_up_to_date(self, name):
        resource = self.old_resources.get(name)
        if resource is None:
            return (yield from self._make(name, "CREATE"))
        try:
            properties = lifecycle.properties_of(self.scope, self.wanted[name])
            metadata = self.scope.value(self.wanted[name].get("Metadata", {}))
        except (Failed, schema.Mismatch) as error:
            lifecycle.fail(resource, error)
            return False
        if (properties, metadata) == (resource.properties, resource.metadata):
            return True
        if must_replace(resource, properties):
            return (yield from self._make(name, "UPDATE"))
        self.changed.append((resource, resource.properties, resource.metadata))
        return (yield from lifecycle.update(resource, properties, metadata))

    def _clean_up(self, resources, keeps, status):
        self.stack.become(f"{status}_CLEANUP_IN_PROGRESS")
        failed = yield from _remove(self.stack, resources, keeps)
        self.stack.become(status, _failures("delete", failed) if failed else None)

    def _commit(self):
        stack = self.stack
        stack.resources = {name: stack.resources[name] for name in self.wanted}
        for name, resource in stack.resources.items():
            resource.definition, resource.needs = self.wanted[name], self.graph[name]
        old = {n: r for n, r in self.old_resources.items() if r is not stack.resources.get(n)}

        def keeps(resource):
            if successor := stack.resources.get(resource.logical_id):
                return _is_retained(successor, "UpdateReplacePolicy")
            return _is_retained(resource)

        yield from self._clean_up(old, keeps, "UPDATE_COMPLETE")

    def _roll_back(self, reason, retain_new):
        stack = self.stack
        stack.become("UPDATE_ROLLBACK_IN_PROGRESS", reason)
        stack.version, stack.resources = self.old_version, self.old_resources
        for resource, *before in reversed(self.changed):
            if not (yield from lifecycle.update(resource, *before)):
                stack.become("UPDATE_ROLLBACK_FAILED", _failures("update", [resource.logical_id]))
                return
        yield from self._clean_up(
            self.made,
            lambda each: _is_retained(each, new=True, retain_new=retain_new),
            "UPDATE_ROLLBACK_COMPLETE",
        )

    def run(self, retain_new):
        failed = yield from _walk(self.stack, self.graph, self._bring_up_to_date)
        reason = _finish(self.stack, failed, "update")
        yield from self._roll_back(reason, retain_new) if reason else self._commit()
