/* What AWS sells where, and at what price: three flat arrays, linked by positions.
 *
 * A link is a position plus one, and 0 ends a chain. The large arrays hold no pointers. */
#ifndef AWS_CATALOG_CATALOG_H
#define AWS_CATALOG_CATALOG_H

#include <sky/resources.h>

#include <stdint.h>

#define AWS_MOST_ZONES 32

typedef struct aws_type {
    const char *name;
    sky_machine machine;
    double local_disk_gib;
    bool local_disk_nvme;
    bool arm64;
    bool spot;          /* it is sold as spot too */
    double list_price;  /* in the catalog's `price_region`; NaN if unknown */
    uint32_t first_row; /* a link */
} aws_type;

typedef struct aws_region {
    const char *name;
    const char *zones[AWS_MOST_ZONES]; /* ids, such as use1-az1 */
    size_t zone_count;
    bool uncharted; /* it exists, but what it sells is not known */
} aws_region;

/* One type in one region. */
typedef struct aws_row {
    double price; /* NaN if unknown */
    uint32_t region;
    uint32_t zones;      /* a bit for each of the region's */
    uint32_t first_spot; /* a link */
    uint32_t next;       /* a link to the type's next row */
} aws_row;

/* The spot price of a row in one zone. */
typedef struct aws_spot {
    double price;
    uint32_t zone;
    uint32_t next;
} aws_spot;

typedef struct aws_catalog {
    sky_call *call;
    const char *source;       /* for notes on prices: "list price of 2026-07-20" */
    const char *price_region; /* whose prices stand in for unknown ones; may be NULL */
    aws_type *types;
    size_t type_count;
    aws_region *regions;
    size_t region_count;
    aws_row *rows;
    size_t row_count;
    aws_spot *spots;
    size_t spot_count;
} aws_catalog;

/* Loads $SKY_LAUNCH_CATALOG, else the catalog that ships, into the call's memory. */
SKY_MUST_USE sky_status aws_catalog_load(sky_call *call, aws_catalog *catalog);

/* In any letter case; NULL if there is none. */
aws_type *aws_catalog_type(const aws_catalog *catalog, const char *name);
aws_region *aws_catalog_region(const aws_catalog *catalog, const char *name);

/* The position of a zone among the region's, or -1. */
int aws_region_zone(const aws_region *region, const char *id);

/* For the readers of catalogs. Adding moves an array: keep positions, not pointers. */
aws_type *catalog_add_type(aws_catalog *catalog, const char *name);
aws_region *catalog_add_region(aws_catalog *catalog, const char *name);
aws_row *catalog_add_row(aws_catalog *catalog, aws_type *type, size_t region);
void catalog_add_spot(aws_catalog *catalog, aws_row *row, size_t zone, double price);

void catalog_read_shipped(aws_catalog *catalog);
SKY_MUST_USE sky_status catalog_read_csv(aws_catalog *catalog, const char *path);

#endif
