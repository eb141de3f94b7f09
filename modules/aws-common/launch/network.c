/* Finds the VPC, and the best subnet in a zone. */
#include "aws-common/launch/network.h"

#include "aws-common/client/profile.h"
#include "aws-common/launch/tags.h"

static const char *list_vpcs(sky_call *call, const aws_xml *vpcs)
{
    sky_list names = sky_list_new(call);
    for (const aws_xml *vpc = vpcs; vpc != NULL; vpc = vpc->next) {
        const char *name = aws_tag_value(vpc, "Name");
        sky_list_add(&names, sky_format(call, "%s (%s)", aws_xml_text(vpc, "vpcId"),
                                        name != NULL ? name : "no name"));
    }
    return names.count > 0 ? sky_join(&names, ", ") : "none";
}

static bool is_wanted(const aws_xml *vpc, const char *name)
{
    if (name == NULL) {
        return sky_equal(aws_xml_text(vpc, "isDefault"), "true");
    }
    return sky_equal(aws_tag_value(vpc, "Name"), name) ||
           sky_equal(aws_xml_text(vpc, "vpcId"), name);
}

static bool is_home(const aws_client *client)
{
    const char *home = aws_home_region(client->call);
    return sky_equal(client->region,
                     home != NULL ? home : aws_partition_of(client->region)->first_region);
}

static sky_status find_vpc(aws_client *client, const char **id)
{
    sky_call *call = client->call;
    const char *name = sky_setting_text(call, "aws.vpc_name");
    aws_xml *vpcs = NULL;

    *id = NULL;
    SKY_TRY(aws_ec2_list(client, "DescribeVpcs", NULL, "vpcSet", &vpcs));
    for (const aws_xml *vpc = vpcs; vpc != NULL; vpc = vpc->next) {
        if (is_wanted(vpc, name) && *id != NULL) {
            return sky_fail(call, SKY_INVALID,
                            "aws.vpc_name fits several VPCs in %s; set it to the id of one: %s",
                            client->region, list_vpcs(call, vpcs));
        }
        *id = is_wanted(vpc, name) ? aws_xml_text(vpc, "vpcId") : *id;
    }
    if (*id != NULL) {
        return SKY_SUCCESS;
    }
    if (name == NULL) {
        /* Accounts often delete the default VPCs of regions that they do not use. In the user's own
         * region it means that machines belong in another VPC, and not abroad. */
        client->rule_out = is_home(client) ? NULL : "region";
        return sky_fail(call, SKY_INVALID,
                        "%s has no default VPC. Set aws.vpc_name to the name or id of one; it has: "
                        "%s",
                        client->region, list_vpcs(call, vpcs));
    }
    client->rule_out = "region";
    return sky_fail(call, SKY_UNSUPPORTED, "%s has no VPC '%s' (aws.vpc_name); it has: %s",
                    client->region, name, list_vpcs(call, vpcs));
}

/* The table that is associated with the subnet, else the VPC's main one. */
static const aws_xml *route_table_of(const aws_xml *tables, const char *subnet_id)
{
    const aws_xml *main_table = NULL;
    for (const aws_xml *table = tables; table != NULL; table = table->next) {
        for (const aws_xml *link = aws_xml_items(table, "associationSet"); link != NULL;
             link = link->next) {
            if (sky_equal(aws_xml_text(link, "subnetId"), subnet_id)) {
                return table;
            }
            main_table = sky_equal(aws_xml_text(link, "main"), "true") ? table : main_table;
        }
    }
    return main_table;
}

static bool is_default(const aws_xml *subnet)
{
    return sky_equal(aws_xml_text(subnet, "defaultForAz"), "true");
}

/* AWS makes default subnets public, so one counts as such unless its default route now leads
 * elsewhere: to a NAT gateway, say, or to an internet gateway that has been removed. */
static bool is_public(const aws_xml *tables, const aws_xml *subnet)
{
    const aws_xml *table = route_table_of(tables, aws_xml_text(subnet, "subnetId"));
    bool diverted = false;

    for (const aws_xml *route = aws_xml_items(table, "routeSet"); route != NULL;
         route = route->next) {
        if (sky_starts_with(aws_xml_text(route, "gatewayId"), "igw-") &&
            aws_xml_text(route, "destinationCidrBlock") != NULL &&
            !sky_equal(aws_xml_text(route, "state"), "blackhole")) {
            return true;
        }
        diverted |= sky_equal(aws_xml_text(route, "destinationCidrBlock"), "0.0.0.0/0");
    }
    return is_default(subnet) && !diverted;
}

static bool is_in_zone(const aws_xml *subnet, const char *zone)
{
    return sky_equal(aws_xml_text(subnet, "state"), "available") &&
           aws_xml_text(subnet, "outpostArn") == NULL &&
           (zone == NULL || sky_equal(aws_xml_text(subnet, "availabilityZoneId"), zone) ||
            sky_equal(aws_xml_text(subnet, "availabilityZone"), zone));
}

static long free_addresses(const aws_xml *subnet)
{
    return aws_xml_integer(subnet, "availableIpAddressCount", -1);
}

/* Of the zone's public subnets, the default one, or else the roomiest. */
static sky_status choose_subnet(aws_client *client, json_t *in_vpc, const char *zone,
                                const aws_xml **chosen, bool *zone_has_any)
{
    aws_xml *subnets = NULL;
    aws_xml *tables = NULL;

    SKY_TRY(aws_ec2_list(client, "DescribeSubnets", in_vpc, "subnetSet", &subnets));
    for (const aws_xml *subnet = subnets; subnet != NULL; subnet = subnet->next) {
        *zone_has_any |= is_in_zone(subnet, zone);
    }
    if (*zone_has_any) {
        SKY_TRY(aws_ec2_list(client, "DescribeRouteTables", in_vpc, "routeTableSet", &tables));
    }
    for (const aws_xml *subnet = subnets; subnet != NULL; subnet = subnet->next) {
        if (is_in_zone(subnet, zone) && is_public(tables, subnet) && !is_default(*chosen) &&
            (is_default(subnet) || free_addresses(subnet) > free_addresses(*chosen))) {
            *chosen = subnet;
        }
    }
    return SKY_SUCCESS;
}

sky_status aws_network_find(aws_client *client, const char *zone, aws_network *network)
{
    sky_call *call = client->call;
    const aws_xml *subnet = NULL;
    bool zone_has_any = false;

    SKY_TRY(find_vpc(client, &network->vpc_id));
    SKY_TRY(choose_subnet(client, aws_filter(call, NULL, "vpc-id", network->vpc_id), zone, &subnet,
                          &zone_has_any));
    network->subnet_id = aws_xml_text(subnet, "subnetId");
    network->zone_name = aws_xml_text(subnet, "availabilityZone");
    if (network->subnet_id == NULL) {
        client->rule_out = zone != NULL ? "zone" : "region";
        return sky_fail(call, SKY_UNSUPPORTED, "%s has no subnet in %s%s", network->vpc_id,
                        zone != NULL ? zone : client->region,
                        zone_has_any ? " with a route to an internet gateway, which SSH needs"
                                     : "");
    }
    return SKY_SUCCESS;
}
