/* What a successful reply must hold, so that one that says nothing is not read as "there is none".
 */
#ifndef AWS_CLIENT_SHAPE_H
#define AWS_CLIENT_SHAPE_H

#include "aws-common/client/protocol.h"

/* Fails with SKY_ERROR, naming what the reply to `action` lacks. */
SKY_MUST_USE sky_status shape_check(sky_call *call, const aws_service *service, const char *action,
                                    const aws_reply *reply);

#endif
