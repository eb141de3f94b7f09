/* Boot scripts as EC2 user data. */
#ifndef AWS_LAUNCH_USER_DATA_H
#define AWS_LAUNCH_USER_DATA_H

#include <sky/json.h>

/* The first line of a script that runs before all others, and before sshd starts, at every boot. */
#define AWS_BOOT_HOOK "#cloud-boothook\n"

/* Joins a list of texts (or NULL) so that cloud-init runs them in order; NULL if there are none.
 * A text without a #! line is for bash. Fails with SKY_INVALID past AWS's limit of 16 KB. */
SKY_MUST_USE sky_status aws_user_data(sky_call *call, const json_t *scripts, const char **text);

#endif
