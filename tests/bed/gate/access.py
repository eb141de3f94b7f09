"""One permission that a call needs, as a service describes it to IAM."""

from dataclasses import dataclass, field


@dataclass
class Access:
    """`action` is PREFIX:Name, by default the call's own. `tags` are those that the resource has,
    and `new_tags` those that the call gives it, by default its `Tags`. `context` has any other
    condition keys."""

    resource: str = "*"
    action: str | None = None
    tags: dict = field(default_factory=dict)
    new_tags: dict | None = None
    context: dict = field(default_factory=dict)


def tag_dict(tags):
    """Tags as a dict, whether they came as one or as a list of keys and values."""
    if isinstance(tags, dict):
        return dict(tags)
    return {tag["Key"]: tag.get("Value", "") for tag in tags or () if "Key" in tag}
