/* A node's EBS volumes: their size, tier, key and tags. */
#ifndef AWS_LAUNCH_DISKS_H
#define AWS_LAUNCH_DISKS_H

#include "aws-common/launch/image.h"

#include <sky/resources.h>

/* The key of aws.kms_key_id for the client's region; NULL if that is not set. Fails with
 * SKY_UNSUPPORTED, and rules the region out, if the setting has no key for it. It calls nothing. */
SKY_MUST_USE sky_status aws_disks_key(aws_client *client, const char **key);

/* The BlockDeviceMapping list of a launch. `key` may be NULL. */
json_t *aws_disks_mappings(sky_call *call, const sky_resources *wanted, const aws_image *image,
                           const char *key);

#endif
