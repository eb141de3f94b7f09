"""IAM's policy language: whether documents allow an action on a resource."""

import json
import operator
import re

from bed.gate.errors import NotInBed

VARIABLES_SINCE = "2012-10-17"
TOKEN = re.compile(r"\$\{([^}]*)\}|.", re.DOTALL)
WILDCARDS = {"*": ".*", "?": "."}
ORDERS = {
    "Equals": operator.eq,
    "LessThan": operator.lt,
    "LessThanEquals": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEquals": operator.ge,
}


def as_list(value):
    return value if isinstance(value, list) else [value]


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


class Question:
    """One action on one resource, with the condition keys of its request."""

    def __init__(self, action, resource, context):
        self.action, self.resource = action, resource
        self.context = {
            key.lower(): [_text(each) for each in as_list(value)]
            for key, value in context.items()
            if value not in (None, [])
        }
        self._variables = False

    def verdict(self, documents):
        """Returns "Deny" or "Allow", or None if no statement of these documents speaks of it."""
        effects = set()
        for document in documents:
            document = json.loads(document) if isinstance(document, str) else document
            self._variables = document.get("Version") == VARIABLES_SINCE
            effects |= {s["Effect"] for s in as_list(document["Statement"]) if self._applies(s)}
        return next((effect for effect in ("Deny", "Allow") if effect in effects), None)

    def _applies(self, statement):
        def names(element, test):
            if element in statement:
                return any(map(test, as_list(statement[element])))
            return not any(map(test, as_list(statement[f"Not{element}"])))

        return (
            names("Action", lambda each: self._like(each.lower(), self.action.lower()))
            and names("Resource", lambda each: self._like(each, self.resource))
            and all(
                self._holds(name, key, [_text(each) for each in as_list(wanted)])
                for name, keys in statement.get("Condition", {}).items()
                for key, wanted in keys.items()
            )
        )

    def _like(self, pattern, value, wildcards=WILDCARDS, flags=0):
        """A pattern with a variable that the request lacks matches nothing."""
        parts = []
        for token in TOKEN.finditer(pattern):
            name = token[1] if self._variables else None
            if name is None:
                parts.append(wildcards.get(token[0], re.escape(token[0])))
            elif name in ("*", "?", "$"):
                parts.append(re.escape(name))
            elif name.lower() in self.context:
                parts.append(re.escape(self.context[name.lower()][0]))
            else:
                return False
        return re.fullmatch("".join(parts), value, flags | re.DOTALL) is not None

    def _comparison(self, name):
        if name in ("StringLike", "ArnLike", "ArnEquals"):
            return self._like
        if name in ("StringEquals", "StringEqualsIgnoreCase", "Bool"):
            flags = 0 if name == "StringEquals" else re.IGNORECASE
            return lambda wanted, value: self._like(wanted, value, {}, flags)
        if name.startswith("Numeric") and (order := ORDERS.get(name.removeprefix("Numeric"))):
            return lambda wanted, value: order(float(value), float(wanted))
        raise NotInBed(f"the condition operator {name}")

    def _holds(self, name, key, wanted):
        values = self.context.get(key.lower())
        if name == "Null":
            return _text(values is None) in wanted
        quantifier, _, name = name.rpartition(":")
        negated = "Not" in name
        compare = self._comparison(name.removesuffix("IfExists").replace("Not", ""))
        if values is None:
            vacuous = quantifier == "ForAllValues" or (negated and not quantifier)
            return vacuous or name.endswith("IfExists")
        results = [any(compare(each, value) for each in wanted) != negated for value in values]
        every = quantifier == "ForAllValues" or (negated and not quantifier)
        return all(results) if every else any(results)
