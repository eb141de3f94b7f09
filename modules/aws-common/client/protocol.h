/* The ec2, query and JSON protocols: parameters into a body, and a body into a reply. */
#ifndef AWS_CLIENT_PROTOCOL_H
#define AWS_CLIENT_PROTOCOL_H

#include "aws-common/client/endpoint.h"
#include "aws-common/client/xml.h"

typedef struct aws_reply {
    aws_xml *xml;     /* of a success: the element that holds the results */
    json_t *json;     /* or its document */
    const char *code; /* of a failure; both are "" when it does not say */
    const char *message;
} aws_reply;

/* Returns the body, and adds to `headers`. `parameters` has the names that go on the wire, so
 * {"Filter": [{"Value": ["a"]}]} is EC2's Filter.1.Value.1=a. It may be NULL. */
const char *aws_encode(sky_call *call, const aws_service *service, const char *action,
                       json_t *parameters, sky_list *headers);

/* Fails with SKY_ERROR if the body is not the result of `action`. */
SKY_MUST_USE sky_status aws_decode_result(sky_call *call, const aws_service *service,
                                          const char *action, const sky_buffer *body,
                                          aws_reply *reply);

/* Takes any body, since a proxy may have written it. */
aws_reply aws_decode_error(sky_call *call, const sky_buffer *body);

#endif
