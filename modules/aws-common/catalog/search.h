/* A search of the catalog for one alternative of a request: the parts of `select`. */
#ifndef AWS_CATALOG_SEARCH_H
#define AWS_CATALOG_SEARCH_H

#include "aws-common/catalog/catalog.h"

#define NOT_SEARCHED (-1)

typedef struct search {
    sky_call *call;
    const aws_catalog *catalog;
    sky_resources wanted;
    json_t *origins;
    int *preferences;      /* for each region: the lower the better, or NOT_SEARCHED */
    uint32_t zones;        /* those of the one region searched that are wanted; else all bits */
    const char *zone_name; /* the wanted zone, if it was typed as a name */
} search;

/* One type in one region that meets the request. */
typedef struct match {
    const aws_type *type;
    const aws_region *region;
    const aws_row *row; /* NULL in an uncharted region */
    uint32_t zones;
    double price;    /* NaN if unknown */
    bool borrowed;   /* the price is another region's */
    bool spot_price; /* the price is that of the cheapest zone's spot market */
    int preference;
} match;

typedef struct matches {
    match *items;
    size_t count;
} matches;

/* Sets `preferences`, `zones` and `zone_name`. An unknown region or zone is SKY_INVALID. */
SKY_MUST_USE sky_status search_choose_places(search *self, bool live);

/* Best first. Default sizes apply. */
matches search_run(const search *self, bool one_per_type);

json_t *search_offer(const search *self, const match *found);

/* Why a search that found nothing did so, and the nearest that would do. */
const char *search_explain(const search *self);

/* "task.yaml:4: " for the member of the resources, or "". */
const char *search_origin(const search *self, const char *member);

#endif
