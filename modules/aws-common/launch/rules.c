/* Adds and removes rules. Each goes in a call of its own: AWS refuses a whole batch for one
 * duplicate, so only then does "duplicate" mean that the rule is there. */
#include "aws-common/launch/rules.h"

#include <string.h>

#define SSH_PORT 22
#define FOR_SSH "sky-launch: SSH"
#define FOR_NODES "sky-launch: between nodes"
#define FOR_PORTS "sky-launch: ports"

typedef enum source_kind {
    IPV4,
    IPV6,
    GROUP,
    SOURCE_KINDS
} source_kind;

static const struct {
    const char *reply_list;
    const char *reply_member;
    const char *list;
    const char *member;
} spellings[SOURCE_KINDS] = {
    [IPV4] = {"ipRanges", "cidrIp", "IpRanges", "CidrIp"},
    [IPV6] = {"ipv6Ranges", "cidrIpv6", "Ipv6Ranges", "CidrIpv6"},
    [GROUP] = {"groups", "groupId", "Groups", "GroupId"},
};

/* TCP ports from an address range, or all traffic from a group. */
typedef struct rule {
    source_kind kind;
    const char *source;
    long from;
    long to;
    const char *purpose;
} rule;

static rule tcp_rule(const char *range, long from, long to, const char *purpose)
{
    return (rule){strchr(range, ':') != NULL ? IPV6 : IPV4, range, from, to, purpose};
}

static const char *protocol_of(const rule *wanted)
{
    return wanted->kind == GROUP ? "-1" : "tcp";
}

static bool is_listed(const aws_group *group, const rule *wanted)
{
    for (const aws_xml *entry = group->rules; entry != NULL; entry = entry->next) {
        if (!sky_equal(aws_xml_text(entry, "ipProtocol"), protocol_of(wanted)) ||
            (wanted->kind != GROUP && (aws_xml_integer(entry, "fromPort", -1) != wanted->from ||
                                       aws_xml_integer(entry, "toPort", -1) != wanted->to))) {
            continue;
        }
        for (const aws_xml *source = aws_xml_items(entry, spellings[wanted->kind].reply_list);
             source != NULL; source = source->next) {
            if (sky_equal(aws_xml_text(source, spellings[wanted->kind].reply_member),
                          wanted->source)) {
                return true;
            }
        }
    }
    return false;
}

static aws_request *rule_request(aws_client *client, const char *action, const aws_group *group,
                                 const rule *wanted)
{
    sky_call *call = client->call;
    json_t *permission = sky_pack(call, "{s:s, s:[{s:s, s:s}]}", "IpProtocol", protocol_of(wanted),
                                  spellings[wanted->kind].list, spellings[wanted->kind].member,
                                  wanted->source, "Description", wanted->purpose);
    if (wanted->kind != GROUP) {
        json_object_set_new(permission, "FromPort", json_integer(wanted->from));
        json_object_set_new(permission, "ToPort", json_integer(wanted->to));
    }
    json_t *parameters =
        sky_pack(call, "{s:s, s:[O]}", "GroupId", group->id, "IpPermissions", permission);
    return aws_request_new(client, &aws_ec2, action, parameters);
}

static sky_status authorize(aws_client *client, const aws_group *group, rule wanted)
{
    if (is_listed(group, &wanted)) {
        return SKY_SUCCESS;
    }
    aws_request *request = rule_request(client, "AuthorizeSecurityGroupIngress", group, &wanted);
    request->too_new = "InvalidGroup.NotFound";
    return aws_send_accepting(request, "InvalidPermission.Duplicate");
}

sky_status aws_rules_allow_nodes(aws_client *client, const aws_group *group,
                                 const sky_list *sources)
{
    for (size_t index = 0; index < sources->count; index++) {
        SKY_TRY(
            authorize(client, group, tcp_rule(sources->items[index], SSH_PORT, SSH_PORT, FOR_SSH)));
    }
    return authorize(client, group, (rule){GROUP, group->id, .purpose = FOR_NODES});
}

static long port_bound(const json_t *ports, size_t index, const char *bound)
{
    return (long)sky_get_number(json_array_get(ports, index), bound, 0);
}

sky_status aws_rules_open(aws_client *client, const aws_group *group, const json_t *ports,
                          const sky_list *sources)
{
    for (size_t port = 0; port < json_array_size(ports); port++) {
        for (size_t index = 0; index < sources->count; index++) {
            SKY_TRY(authorize(client, group,
                              tcp_rule(sources->items[index], port_bound(ports, port, "from"),
                                       port_bound(ports, port, "to"), FOR_PORTS)));
        }
    }
    return SKY_SUCCESS;
}

/* Replaces a rule by the pieces of it that lie outside `ports`, which are sorted. */
static sky_status cut_rule(aws_client *client, const aws_group *group, rule old,
                           const json_t *ports)
{
    bool touched = ports == NULL;
    rule rest = old;

    for (size_t index = 0; index < json_array_size(ports); index++) {
        long from = port_bound(ports, index, "from");
        long to = port_bound(ports, index, "to");
        if (to < rest.from || from > rest.to) {
            continue;
        }
        if (from > rest.from) {
            SKY_TRY(authorize(client, group, tcp_rule(old.source, rest.from, from - 1, FOR_PORTS)));
        }
        rest.from = to + 1;
        touched = true;
    }
    if (!touched) {
        return SKY_SUCCESS;
    }
    if (ports != NULL && rest.from <= rest.to) {
        SKY_TRY(authorize(client, group, rest));
    }
    return aws_send_accepting(rule_request(client, "RevokeSecurityGroupIngress", group, &old),
                              "InvalidPermission.NotFound InvalidGroup.NotFound");
}

sky_status aws_rules_close(aws_client *client, const aws_group *group, const json_t *ports)
{
    for (const aws_xml *entry = group->rules; entry != NULL; entry = entry->next) {
        for (source_kind kind = IPV4; kind <= IPV6; kind++) {
            for (const aws_xml *source = aws_xml_items(entry, spellings[kind].reply_list);
                 source != NULL; source = source->next) {
                rule old = {kind, aws_xml_text(source, spellings[kind].reply_member),
                            aws_xml_integer(entry, "fromPort", -1),
                            aws_xml_integer(entry, "toPort", -1), FOR_PORTS};
                if (old.source != NULL && sky_equal(aws_xml_text(entry, "ipProtocol"), "tcp") &&
                    sky_equal(aws_xml_text(source, "description"), FOR_PORTS)) {
                    SKY_TRY(cut_rule(client, group, old, ports));
                }
            }
        }
    }
    return SKY_SUCCESS;
}
