/* The `aws:` settings, and the refusal of what is asked for but not served. */
#ifndef AWS_LAUNCH_SETTINGS_H
#define AWS_LAUNCH_SETTINGS_H

#include <sky/module.h>

extern const sky_setting aws_settings[];

/* Both fail with SKY_INVALID, naming the thing and where it was asked for. They call nothing. */
SKY_MUST_USE sky_status aws_check_settings(sky_call *call);
SKY_MUST_USE sky_status aws_check_resources(sky_call *call, json_t *resources);

#endif
