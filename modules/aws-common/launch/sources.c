/* Address ranges, and learning the caller's own address. */
#include "aws-common/launch/sources.h"

#include "aws-common/client/http.h"
#include "aws-common/client/profile.h"
#include "aws-common/launch/reach.h"
#include "aws-common/launch/vpc.h"
#include "aws-common/memo.h"

#include <sky/output.h>
#include <sky/process.h>
#include <sky/settings.h>

#include <arpa/inet.h>
#include <string.h>

#define CHECKIP_URL "https://checkip.amazonaws.com/"
#define CHECKIP_ATTEMPTS 3
#define CHECKIP_SECONDS 10
#define CHECKIP_LARGEST_REPLY 4096

const char *aws_cidr_normalize(sky_call *call, const char *text)
{
    const char *slash = strchrnul(text, '/');
    const char *address = sky_copy_bytes(call, text, (size_t)(slash - text));
    int family = strchr(address, ':') != NULL ? AF_INET6 : AF_INET;
    long width = family == AF_INET6 ? 128 : 32;
    long length = width;
    unsigned char bytes[sizeof(struct in6_addr)];

    if (inet_pton(family, address, bytes) != 1) {
        return NULL;
    }
    if (*slash != '\0' && (slash[1] < '0' || slash[1] > '9' ||
                           !sky_parse_integer(slash + 1, &length) || length > width)) {
        return NULL;
    }
    for (long bit = length; bit < width; bit++) {
        bytes[bit / 8] &= (unsigned char)~(0x80U >> bit % 8);
    }
    char written[INET6_ADDRSTRLEN];
    return sky_format(call, "%s/%ld", inet_ntop(family, bytes, written, sizeof written), length);
}

sky_list aws_sources_configured(const aws_cluster *cluster)
{
    sky_call *call = cluster->call;
    sky_list typed = sky_json_texts(call, sky_setting_value(call, "aws.ingress_cidrs"));
    sky_list sources = sky_list_new(call);
    for (size_t index = 0; index < typed.count; index++) {
        const char *range = aws_cidr_normalize(call, typed.items[index]);
        if (range != NULL) {
            sky_list_add_once(&sources, range);
        }
    }
    sky_list_sort(&sources);
    return sources;
}

/* Sets `range`, or else `problem`. Nodes have IPv4 addresses, so that is the one to learn. */
static sky_status ask_checkip(sky_call *call, const char **range, const char **problem)
{
    const char *url = sky_getenv("SKY_LAUNCH_CHECKIP_URL");
    aws_profile profile;
    SKY_TRY(aws_profile_load(call, &profile));
    aws_exchange exchange = {
        .url = url != NULL ? url : CHECKIP_URL,
        .ca_bundle = aws_profile_ca_bundle(call, &profile),
        .timeout = CHECKIP_SECONDS,
        .reply_limit = CHECKIP_LARGEST_REPLY,
        .ipv4_only = true,
    };
    SKY_TRY(aws_http(call, &exchange, 1));
    sky_trace(call, "checkip: %ld in %.0f ms", exchange.status, exchange.seconds * 1000);

    /* A reply never gets to name a range. */
    const char *address = sky_trim(call, exchange.reply.data);
    if (exchange.status == 200 && strpbrk(address, "/:") == NULL) {
        *range = aws_cidr_normalize(call, address);
    }
    *problem = exchange.status == 0 ? exchange.problem : "checkip's reply is no IPv4 address";
    return SKY_SUCCESS;
}

static sky_status find_own_address(sky_call *call, const char **range)
{
    const char *problem = NULL;

    *range = json_string_value(aws_recall("own address"));
    for (int attempt = 0; *range == NULL && attempt < CHECKIP_ATTEMPTS; attempt++) {
        SKY_TRY(sky_sleep(call, 0.2 * attempt));
        SKY_TRY(ask_checkip(call, range, &problem));
    }
    if (*range == NULL) {
        return sky_fail(call, SKY_ERROR,
                        "cannot learn this machine's public address: %s. Say who may connect with "
                        "aws.ingress_cidrs or --ports-from",
                        problem);
    }
    *range = sky_copy(call, *range);
    aws_remember("own address", sky_pack(call, "s", *range));
    return SKY_SUCCESS;
}

sky_status aws_sources_find(aws_cluster *cluster, const char *vpc_id, sky_list *sources)
{
    sky_call *call = cluster->call;
    *sources = aws_sources_configured(cluster);
    if (sources->count == 0 && aws_reach_is_internal(cluster)) {
        return aws_vpc_ranges(&cluster->client, vpc_id, sources);
    }
    if (sources->count == 0) {
        const char *own = NULL;
        SKY_TRY(find_own_address(call, &own));
        sky_list_add(sources, own);
    }
    return SKY_SUCCESS;
}
