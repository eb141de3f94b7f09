/* The `catalog` commands of every AWS back end. */
#ifndef AWS_CATALOG_VERBS_H
#define AWS_CATALOG_VERBS_H

#include <sky/module.h>

extern const sky_verb aws_catalog_verbs[];

#endif
