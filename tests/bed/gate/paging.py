"""Cuts lists into small pages, some of them empty, wherever AWS is free to."""

import base64
import math
import secrets

from bed.gate.errors import AwsError

SMALL_PAGE = 2
PAGES_OF_A_LONG_LIST = 4


def _simple_paginator(call):
    paginator = call.service.paginators.get(call.action)
    if paginator is None or not all(isinstance(name, str) for name in paginator.values()):
        return None
    members = call.operation.output_shape.members
    fits = paginator["output_token"] in members and paginator.get("result_key") in members
    return paginator if fits else None


def _page_size(call, limit, total):
    """Returns the size of the pages, and whether an empty one comes first."""
    default = call.service.page_limit(call)
    if default is None or call.observed:
        return limit or total, False
    if not call.cloud.settings.paging:
        return limit or default, False
    small = max(SMALL_PAGE, math.ceil(total / PAGES_OF_A_LONG_LIST))
    # AWS filters after it has cut the page, which is how pages come to be empty.
    filtered = any("Filter" in name for name in call.params)
    return min(limit or default, small), filtered and total > 0


def serve(call):
    """Has the service carry out a call, or goes on with a list that an earlier call began."""
    paginator = _simple_paginator(call)
    if paginator is None:
        return call.service.handle(call)
    token = call.params.get(paginator["input_token"])
    limit = int(call.params.get(paginator.get("limit_key"), 0))
    paging_names = (paginator["input_token"], paginator.get("limit_key"))
    query = {name: value for name, value in call.params.items() if name not in paging_names}
    question = (call.key.account, call.region, call.action, repr(sorted(query.items())))
    pages = call.cloud.store("pages")
    if token is None:
        result = _whole_list(call, paginator, query)
        items = result.get(paginator["result_key"], [])
        size, empty = _page_size(call, limit, len(items))
    elif (question, token) in pages:
        (result, items, size), empty = pages[question, token], False
    else:
        raise AwsError("bad token", f"The token '{token}' does not belong to this request.")
    cut = 0 if empty else min(size, limit or size)
    following = call.service.last_token(call)
    if items[cut:]:
        following = "+/" + base64.b64encode(secrets.token_bytes(40)).decode()[2:]
        pages[question, following] = (result, items[cut:], size)
    if "more_results" in paginator:
        result = result | {paginator["more_results"]: bool(items[cut:])}
    return result | {paginator["result_key"]: items[:cut], paginator["output_token"]: following}


def _whole_list(call, paginator, query):
    """Follows moto's own pages to their end."""
    asked, key = call.params, paginator["result_key"]
    call.service.check_page_limit(call)
    call.params = dict(query)
    result = page = call.service.handle(call)
    while token := page.get(paginator["output_token"]):
        call.params = query | {paginator["input_token"]: token}
        page = call.service.handle(call)
        result[key] += page[key]
    call.params = asked
    return result
