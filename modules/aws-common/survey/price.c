/* Prices instances, volumes and addresses. The other kinds of thing are free. */
#include "aws-common/survey/price.h"

#include "aws-common/launch/disks.h"

#include <math.h>

#define ADDRESS_AN_HOUR 0.005

double aws_instance_price(const aws_catalog *catalog, const aws_thing *instance)
{
    const aws_type *type = aws_catalog_type(catalog, aws_xml_text(instance->item, "instanceType"));
    const aws_region *region = aws_catalog_region(catalog, instance->region);
    if (type == NULL) {
        return NAN;
    }
    const aws_row *row =
        region != NULL ? catalog_row(catalog, type, (size_t)(region - catalog->regions)) : NULL;
    return row != NULL && !isnan(row->price) ? row->price : type->list_price;
}

double aws_thing_price(const aws_catalog *catalog, const aws_thing *thing)
{
    const aws_xml *item = thing->item;
    if (thing->kind == THING_INSTANCE &&
        !sky_equal(aws_xml_text(item, "instanceState/name"), "stopped")) {
        return aws_instance_price(catalog, thing) * AWS_HOURS_A_MONTH;
    }
    if (thing->kind == THING_VOLUME) {
        return aws_volume_price(aws_xml_text(item, "volumeType"),
                                (double)aws_xml_integer(item, "size", 0),
                                (double)aws_xml_integer(item, "iops", 0));
    }
    return thing->kind == THING_ADDRESS ? ADDRESS_AN_HOUR * AWS_HOURS_A_MONTH : 0;
}
