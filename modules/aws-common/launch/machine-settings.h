/* The `aws:` settings that say what the machines are made of, and the checks of those wishes. */
#ifndef AWS_LAUNCH_MACHINE_SETTINGS_H
#define AWS_LAUNCH_MACHINE_SETTINGS_H

#include <sky/module.h>

/* The help of a row whose setting is read, so that files load, but cannot be launched with. */
#define NOT_SERVED "SkyPilot's; a launch with it is refused"

/* Rows of aws_settings. */
/* clang-format off */
#define AWS_MACHINE_SETTINGS                                                                       \
    {"aws.disk_encrypted", SKY_SETTING_FLAG, "whether to encrypt disks; true by default"},         \
    {"aws.prioritize_reservations", SKY_SETTING_FLAG, NOT_SERVED},                                 \
    {"aws.specific_reservations", SKY_SETTING_LIST, NOT_SERVED}
/* clang-format on */

/* Fails with SKY_INVALID, naming the thing and where it was asked for. It calls nothing. */
SKY_MUST_USE sky_status aws_check_resources(sky_call *call, json_t *resources);

#endif
