/* The keys that sign requests, and the chain of places in which they are looked for. */
#ifndef AWS_CLIENT_CREDENTIALS_H
#define AWS_CLIENT_CREDENTIALS_H

#include "aws-common/client/profile.h"

typedef struct aws_credentials {
    const char *access_key;
    const char *secret_key;
    const char *token;  /* NULL for long-term keys */
    const char *origin; /* for messages: "the environment" */
} aws_credentials;

/* Looks where botocore does, in its order. Without keys it fails with SKY_DENIED and says how to
 * get some. Nothing is cached, so keys that are renewed during a long wait are picked up. */
SKY_MUST_USE sky_status aws_credentials_find(sky_call *call, const aws_profile *profile,
                                             aws_credentials *credentials);

/* A link of the chain. It answers SKY_IGNORE when it is not set up. */
typedef sky_status credential_source(sky_call *call, const aws_profile *profile,
                                     aws_credentials *credentials);

credential_source keys_from_environment;
credential_source keys_from_credentials_file;
credential_source keys_from_config_file;

#endif
