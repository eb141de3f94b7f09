/* HTTP exchanges, side by side, over connections that are kept for the life of the process. */
#ifndef AWS_CLIENT_HTTP_H
#define AWS_CLIENT_HTTP_H

#include "aws-common/client/url.h"

#include <time.h>

/* One request and its reply. Fill in the first group of members and leave the rest zero. */
typedef struct aws_exchange {
    const char *url;
    const sky_list *headers; /* "Name: value"; may be NULL */
    const char *body;        /* is sent with POST; NULL makes a GET */
    size_t body_size;
    const char *ca_bundle; /* NULL for the system's */
    double timeout;        /* seconds for the whole exchange */
    size_t reply_limit;    /* bytes */
    bool ipv4_only;
    bool direct;        /* no proxy, whatever the environment says */
    const char *method; /* in place of POST, or NULL */

    long status;         /* 0 when no whole reply came */
    const char *problem; /* then, why */
    bool hopeless;       /* and whether it would go the same way again */
    /* How often the body left. libcurl sends it again when a kept connection dies unanswered. */
    unsigned sendings;
    sky_buffer reply;
    time_t date; /* the server's clock, or 0 */
    double seconds;
} aws_exchange;

/* Runs the exchanges until all have ended. A failed exchange is no failure: this fails on Ctrl-C,
 * and `sendings` is right even then. */
SKY_MUST_USE sky_status aws_http(sky_call *call, aws_exchange *exchanges, size_t count);

#endif
