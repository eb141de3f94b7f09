/* The launch specification: what a machine is made of, in EC2's wire names. */
#include "aws-common/launch/plan.h"

#include "aws-common/client/encode.h"
#include "aws-common/launch/reach.h"
#include "aws-common/launch/tags.h"

#include <math.h>
#include <string.h>

#define DEFAULT_DISK_GIB 256
#define IOPS_PER_GIB 500
#define GP3_FREE_IOPS 3000

typedef struct disk_tier {
    const char *name;
    const char *volume_type;
    long iops; /* 0 for what the type gives at no charge */
} disk_tier;

/* The first is the default. */
static const disk_tier disk_tiers[] = {
    {"medium", "gp3", 3500}, {"low", "gp3", 0},      {"high", "gp3", 7000},
    {"ultra", "io2", 20000}, {"best", "io2", 20000},
};

static const disk_tier *find_tier(const char *name)
{
    size_t index = SKY_COUNT(disk_tiers) - 1;
    while (index > 0 && !sky_equal(disk_tiers[index].name, name)) {
        index--;
    }
    return &disk_tiers[index];
}

/* An image may ask for a volume to outlive its instance, where it would be billed unseen. */
static json_t *add_volume(sky_call *call, json_t *mappings, const char *device)
{
    json_t *volume = sky_pack(call, "{s:b}", "DeleteOnTermination", true);
    if (sky_setting_flag(call, "aws.disk_encrypted", true)) {
        json_object_set(volume, "Encrypted", json_true());
    }
    json_array_append(mappings, sky_pack(call, "{s:s, s:O}", "DeviceName", device, "Ebs", volume));
    return volume;
}

static json_t *block_devices(sky_call *call, const sky_resources *wanted, const aws_image *image)
{
    const disk_tier *tier = find_tier(wanted->disk_tier);
    long size = wanted->disk_gib > 0 ? lround(ceil(wanted->disk_gib)) : DEFAULT_DISK_GIB;
    if (size < image->root_gib) {
        sky_note(call, "the disk gets %ld GiB, not %ld: the image %s needs that much",
                 image->root_gib, size, image->id);
        size = image->root_gib;
    }
    long iops = size < tier->iops / IOPS_PER_GIB ? size * IOPS_PER_GIB : tier->iops;

    json_t *mappings = sky_pack(call, "[]");
    json_t *root = add_volume(call, mappings, image->root_device);
    json_object_set_new(root, "VolumeSize", json_integer(size));
    sky_set_text(root, "VolumeType", tier->volume_type);
    if (iops > GP3_FREE_IOPS || !sky_equal(tier->volume_type, "gp3")) {
        json_object_set_new(root, "Iops", json_integer(iops));
    }
    for (size_t index = 0; index < image->other_devices.count; index++) {
        add_volume(call, mappings, image->other_devices.items[index]);
    }
    return mappings;
}

/* A persistent request would replace the machines that we terminate. */
static json_t *spot_market(sky_call *call, const sky_resources *wanted)
{
    json_t *options = sky_pack(call, "{s:s, s:s}", "SpotInstanceType", "one-time",
                               "InstanceInterruptionBehavior", "terminate");
    if (!isinf(wanted->max_price)) {
        sky_set_text(options, "MaxPrice", sky_format(call, "%.6f", wanted->max_price));
    }
    return sky_pack(call, "{s:s, s:O}", "MarketType", "spot", "SpotOptions", options);
}

static json_t *interfaces(const aws_cluster *cluster, const aws_plan *plan)
{
    sky_call *call = cluster->call;
    return sky_pack(call, "[{s:i, s:s, s:[s], s:b, s:b}]", "DeviceIndex", 0, "SubnetId",
                    plan->access.network.subnet_id, "SecurityGroupId", plan->access.group.id,
                    "AssociatePublicIpAddress", aws_reach_has_public_ip(cluster),
                    "DeleteOnTermination", true);
}

json_t *aws_specification(const aws_cluster *cluster, const aws_plan *plan)
{
    sky_call *call = cluster->call;
    const sky_resources *wanted = &cluster->record.resources;
    json_t *tags = aws_cluster_tags(cluster, "node");
    json_t *result = sky_pack(call, "{s:s, s:s, s:s}", "ImageId", plan->image.id, "InstanceType",
                              cluster->record.instance_type, "KeyName", plan->access.key_name);

    json_object_set(result, "NetworkInterface", interfaces(cluster, plan));
    json_object_set(result, "BlockDeviceMapping", block_devices(call, wanted, &plan->image));
    json_object_set(result, "TagSpecification",
                    aws_tag_specification(call, "instance volume network-interface", tags));
    /* The second hop is for containers. */
    json_object_set(result, "MetadataOptions",
                    sky_pack(call, "{s:s, s:s, s:i}", "HttpEndpoint", "enabled", "HttpTokens",
                             "required", "HttpPutResponseHopLimit", 2));
    sky_set_text(result, "InstanceInitiatedShutdownBehavior", cluster->spot ? "terminate" : "stop");
    if (cluster->spot) {
        json_object_set(result, "InstanceMarketOptions", spot_market(call, wanted));
    }
    if (plan->access.instance_profile != NULL) {
        json_object_set(result, "IamInstanceProfile",
                        sky_pack(call, "{s:s}", "Name", plan->access.instance_profile));
    }
    if (plan->access.user_data != NULL) {
        sky_set_text(result, "UserData",
                     aws_base64(call, plan->access.user_data, strlen(plan->access.user_data)));
    }
    return result;
}
