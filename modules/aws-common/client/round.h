/* One round of attempts at requests, which request.c sends and verdict.c judges. */
#ifndef AWS_CLIENT_ROUND_H
#define AWS_CLIENT_ROUND_H

#include "aws-common/client/http.h"
#include "aws-common/client/request.h"

typedef struct round_state {
    sky_call *call;
    const aws_signer *signer;
    int attempt;
    double deadline;

    aws_profile profile;
    aws_credentials credentials; /* the keys of that moment; without an access key, none sign */
    time_t skew;                 /* with which the requests were signed */

    double pause; /* the longest that a request of this round asks for */
    bool expired; /* AWS has said so of the keys */
} round_state;

/* Records the outcome of an attempt in the request, and returns whether to send it again. A request
 * whose keys have expired is to be sent again, if there are others. */
bool round_conclude(round_state *round, aws_request *request, const aws_exchange *exchange);

#endif
