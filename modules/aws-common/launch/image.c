/* Chooses a stock image through SSM's public parameters, and reads what an image needs. */
#include "aws-common/launch/image.h"

#include "aws-common/catalog/family.h"
#include "aws-common/launch/disks.h"

#include <sky/output.h>
#include <sky/settings.h>

#include <string.h>

#define SKYPILOT_TAG "skypilot:"
#define CONTAINER "docker:"
#define UBUNTU(release, architecture, volume)                                                      \
    "canonical/ubuntu/server/" release "/stable/current/" architecture "/hvm/" volume "/ami-id"
#define DEEP_LEARNING(release, architecture)                                                       \
    "deeplearning/ami/" architecture "/base-oss-nvidia-driver-gpu-ubuntu-" release "/latest/"      \
    "ami-id"
#define ECS(hardware) "ecs/optimized-ami/amazon-linux-2023/" hardware "recommended/image_id"

typedef struct stock_image {
    aws_driver driver;
    const char *architecture;
    const char *name;
    const char *parameter;       /* under /aws/service/, on Ubuntu 24.04 */
    const char *older_parameter; /* on Ubuntu 22.04, if there is one */
    bool for_ecs;                /* it is on Amazon Linux 2023 instead */
} stock_image;

static const stock_image stock_images[] = {
    {AWS_DRIVER_NONE, "x86_64", "Canonical's image", UBUNTU("24.04", "amd64", "ebs-gp3"),
     UBUNTU("22.04", "amd64", "ebs-gp2")},
    {AWS_DRIVER_NONE, "arm64", "Canonical's image", UBUNTU("24.04", "arm64", "ebs-gp3"),
     UBUNTU("22.04", "arm64", "ebs-gp2")},
    {AWS_DRIVER_NVIDIA, "x86_64", "AWS's Deep Learning Base image",
     DEEP_LEARNING("24.04", "x86_64"), DEEP_LEARNING("22.04", "x86_64")},
    {AWS_DRIVER_NVIDIA, "arm64", "AWS's Deep Learning Base image", DEEP_LEARNING("24.04", "arm64"),
     DEEP_LEARNING("22.04", "arm64")},
    {AWS_DRIVER_NEURON, "x86_64", "AWS's Neuron image",
     "neuron/dlami/multi-framework/ubuntu-24.04/latest/image_id"},
};

/* Canonical's image has no Docker; those with a driver do. */
static const stock_image container_hosts[] = {
    {AWS_DRIVER_NONE, "x86_64", "AWS's ECS image", ECS(""), .for_ecs = true},
    {AWS_DRIVER_NONE, "arm64", "AWS's ECS image", ECS("arm64/"), .for_ecs = true},
};

/* ECS's images drive what the Ubuntu images do not: hardware that those have dropped, and the
 * fractions of a GPU, which need NVIDIA's GRID driver. */
static const stock_image ecs_gpu = {.architecture = "x86_64",
                                    .name = "AWS's ECS GPU image",
                                    .parameter = ECS("gpu/"),
                                    .for_ecs = true};
static const stock_image ecs_neuron = {.architecture = "x86_64",
                                       .name = "AWS's ECS Neuron image",
                                       .parameter = ECS("neuron/"),
                                       .for_ecs = true};
static const struct {
    const char *prefix;
    const stock_image *image;
} special_families[] = {
    {"p3.", &ecs_gpu},   {"p3dn.", &ecs_gpu},    {"g6f.", &ecs_gpu},
    {"gr6f.", &ecs_gpu}, {"inf1.", &ecs_neuron},
};

static const char ecs_boot_script[] = {
#include "modules/aws-common/launch/ecs-image.sh.inc"
};

/* An image does not state its login name, but its name or description gives away its system. */
static const struct {
    const char *word;
    const char *user;
} systems[] = {
    {"ubuntu", "ubuntu"},   {"debian", "admin"},          {"amzn", "ec2-user"},
    {"al2023", "ec2-user"}, {"amazon linux", "ec2-user"}, {"rhel", "ec2-user"},
    {"suse", "ec2-user"},   {"almalinux", "ec2-user"},    {"rocky", "rocky"},
    {"fedora", "fedora"},   {"centos", "centos"},         {"windows", "Administrator"},
};

static const char *offer_datum(const json_t *offer, const char *key)
{
    return sky_get_text(json_object_get(offer, "data"), key);
}

static const stock_image *first_fit(const stock_image *images, size_t count, const json_t *offer)
{
    aws_driver driver = aws_family_driver(sky_get_text(offer, "instance_type"));
    for (size_t index = 0; index < count; index++) {
        if (images[index].driver == driver &&
            sky_equal(images[index].architecture, offer_datum(offer, "architecture"))) {
            return &images[index];
        }
    }
    return NULL;
}

static const stock_image *stock_for(const json_t *offer)
{
    for (size_t index = 0; index < SKY_COUNT(special_families); index++) {
        if (sky_starts_with(sky_get_text(offer, "instance_type"), special_families[index].prefix)) {
            return special_families[index].image;
        }
    }
    const stock_image *host = sky_starts_with(offer_datum(offer, "image_id"), CONTAINER)
                                  ? first_fit(container_hosts, SKY_COUNT(container_hosts), offer)
                                  : NULL;
    return host != NULL ? host : first_fit(stock_images, SKY_COUNT(stock_images), offer);
}

bool aws_image_is_shared(const json_t *offer, const json_t *other)
{
    return json_equal(json_object_get(offer, "data"), json_object_get(other, "data")) &&
           stock_for(offer) == stock_for(other);
}

sky_status aws_image_check(sky_call *call, const json_t *offer)
{
    const char *asked = offer_datum(offer, "image_id");
    if (sky_starts_with(asked, "ami-")) {
        return SKY_SUCCESS;
    }
    if (asked != NULL && !sky_starts_with(asked, SKYPILOT_TAG) &&
        !sky_starts_with(asked, CONTAINER)) {
        return sky_fail(
            call, SKY_INVALID,
            "image_id '%s' is no AWS image: expected ami-ID, skypilot:TAG or docker:IMAGE", asked);
    }
    if (stock_for(offer) == NULL) {
        const char *accelerator =
            json_object_iter_key(json_object_iter(json_object_get(offer, "accelerators")));
        return sky_fail(
            call, SKY_INVALID,
            "no stock image has a driver for the %s of %s. Name an image that does with "
            "image_id (%s), or ask for another accelerator",
            accelerator != NULL ? accelerator : "hardware", sky_get_text(offer, "instance_type"),
            sky_starts_with(asked, CONTAINER) ? "{REGION: ami-ID, docker: IMAGE}"
                                              : "--image-id ami-ID");
    }
    return SKY_SUCCESS;
}

/* `tag` is SkyPilot's name for one of its own images, or NULL. */
static sky_status find_stock(aws_client *client, const stock_image *stock, const char *tag,
                             const char **id)
{
    sky_call *call = client->call;
    bool older = tag != NULL && stock->older_parameter != NULL && !sky_ends_with(tag, "2404") &&
                 strstr(tag, "ubuntu-") != NULL;
    const char *name =
        sky_format(call, "/aws/service/%s", older ? stock->older_parameter : stock->parameter);

    if (stock == &ecs_gpu || stock == &ecs_neuron) {
        sky_note(call, "no Ubuntu image drives this hardware; using %s with Amazon Linux 2023",
                 stock->name);
    } else if (tag != NULL) {
        sky_note(call, "%s is an image of SkyPilot's; using the nearest, %s with Ubuntu %s", tag,
                 stock->name, older ? "22.04" : "24.04");
    }
    aws_request *request =
        aws_request_new(client, &aws_ssm, "GetParameter", sky_pack(call, "{s:s}", "Name", name));
    SKY_TRY(aws_send_accepting(request, "ParameterNotFound"));
    *id = sky_get_text(json_object_get(request->reply.json, "Parameter"), "Value");
    if (*id == NULL) {
        return sky_fail(call, SKY_UNSUPPORTED,
                        "%s does not publish %s (%s); name one with image_id", client->region,
                        stock->name, name);
    }
    return SKY_SUCCESS;
}

static const char *stock_user(const stock_image *stock)
{
    return stock->for_ecs ? "ec2-user" : "ubuntu";
}

static const char *guess_user(sky_call *call, const aws_xml *item)
{
    const char *members[] = {"name", "description"};
    for (size_t member = 0; member < SKY_COUNT(members); member++) {
        const char *text = aws_xml_text(item, members[member]);
        for (size_t index = 0; text != NULL && index < SKY_COUNT(systems); index++) {
            if (strcasestr(text, systems[index].word) != NULL) {
                return systems[index].user;
            }
        }
    }
    sky_note(call, "taking ubuntu as the login name of %s; aws.ssh_user sets another",
             aws_xml_text(item, "imageId"));
    return "ubuntu";
}

static void read_disks(const aws_xml *item, aws_image *image)
{
    for (const aws_xml *disk = aws_xml_items(item, "blockDeviceMapping"); disk != NULL;
         disk = disk->next) {
        const char *device = aws_xml_text(disk, "deviceName");
        /* Some images are rooted at /dev/sda1 and list that volume as /dev/sda. */
        if (sky_equal(device, image->root_device) ||
            (sky_equal(device, "/dev/sda") && sky_equal(image->root_device, "/dev/sda1"))) {
            image->root_gib = aws_xml_integer(disk, "ebs/volumeSize", 0);
        } else if (device != NULL && aws_xml_find(disk, "ebs") != NULL) {
            sky_list_add(&image->other_devices, device);
            const char *type = aws_xml_text(disk, "ebs/volumeType");
            image->other_price += aws_volume_price(
                type != NULL ? type : "gp2", (double)aws_xml_integer(disk, "ebs/volumeSize", 0),
                (double)aws_xml_integer(disk, "ebs/iops", 0), (double)aws_xml_integer(disk, "ebs/throughput", 0));
        }
    }
}

static sky_status describe(aws_client *client, const char *id, const aws_xml **item)
{
    sky_call *call = client->call;
    aws_request *request = aws_request_new(client, &aws_ec2, "DescribeImages",
                                           sky_pack(call, "{s:[s]}", "ImageId", id));

    SKY_TRY(aws_send_accepting(
        request, "InvalidAMIID.NotFound InvalidAMIID.Unavailable InvalidAMIID.Malformed"));
    if (aws_failed_with(request, "InvalidAMIID.Malformed")) {
        return sky_fail(call, SKY_INVALID, "image_id '%s' is not the id of an image", id);
    }
    *item = aws_xml_items(request->reply.xml, "imagesSet");
    if (!sky_equal(aws_xml_text(*item, "imageState"), "available")) {
        client->rule_out = "region";
        return sky_fail(call, SKY_UNSUPPORTED,
                        "the image %s is not available to this account in %s (an image belongs to "
                        "one region)",
                        id, client->region);
    }
    return SKY_SUCCESS;
}

static sky_status check_fit(sky_call *call, const aws_xml *item, const json_t *offer,
                            const aws_image *image)
{
    const char *has = aws_xml_text(item, "architecture");
    const char *needed = offer_datum(offer, "architecture");

    if (has != NULL && !sky_equal(has, needed)) {
        return sky_fail(call, SKY_INVALID,
                        "the image %s is for %s, but %s is %s. Name another image or instance_type",
                        image->id, has, sky_get_text(offer, "instance_type"), needed);
    }
    if (image->root_device == NULL ||
        sky_equal(aws_xml_text(item, "rootDeviceType"), "instance-store")) {
        return sky_fail(call, SKY_INVALID, "the image %s does not boot from EBS", image->id);
    }
    return SKY_SUCCESS;
}

sky_status aws_image_find(aws_client *client, const json_t *offer, aws_image *image)
{
    sky_call *call = client->call;
    const char *asked = offer_datum(offer, "image_id");
    const stock_image *stock = sky_starts_with(asked, "ami-") ? NULL : stock_for(offer);
    const aws_xml *item = NULL;

    *image = (aws_image){.id = asked, .other_devices = sky_list_new(call), .stock = stock != NULL};
    if (aws_image_check(call, offer) != SKY_SUCCESS) {
        /* Failover has led here, and a later offer may well do. */
        client->rule_out = "type";
        return SKY_UNSUPPORTED;
    }
    if (stock != NULL) {
        SKY_TRY(find_stock(client, stock, sky_starts_with(asked, SKYPILOT_TAG) ? asked : NULL,
                           &image->id));
        image->boot_script = stock->for_ecs ? ecs_boot_script : NULL;
    }
    SKY_TRY(describe(client, image->id, &item));
    image->root_device = aws_xml_text(item, "rootDeviceName");
    SKY_TRY(check_fit(call, item, offer, image));
    read_disks(item, image);

    image->ssh_user = sky_setting_text(call, "aws.ssh_user");
    if (image->ssh_user == NULL) {
        image->ssh_user = stock != NULL ? stock_user(stock) : guess_user(call, item);
    }
    return SKY_SUCCESS;
}
