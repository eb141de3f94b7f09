/* The stack of `launch --via aws-cfn`: a launch template, and an instance for each node. */
#include "aws-cfn/cluster.h"

#include "aws-common/launch/instances.h"
#include "aws-common/launch/tags.h"

/* A stack has 500 resources at most. */
#define MOST_NODES 499

static const char launch_part[] = {
#include "modules/aws-cfn/launch.template.json.inc"
};

static const char node_part[] = {
#include "modules/aws-cfn/node.template.json.inc"
};

static sky_status resolve(cfn_stack *self)
{
    if (self->cluster.record.num_nodes > MOST_NODES) {
        return sky_fail(self->call, SKY_INVALID,
                        "a stack has room for %d nodes, not %zu; launch --via aws-ec2 or aws-asg",
                        MOST_NODES, self->cluster.record.num_nodes);
    }
    return SKY_SUCCESS;
}

/* The stack vouches for its instances, so their step asks for none to be waited for. */
static sky_status prepare(cfn_stack *self)
{
    aws_plan *plan = SKY_NEW(self->call, aws_plan, 1);
    self->context = plan;
    SKY_TRY(aws_plan_prepare(&self->cluster, plan));
    sky_set_text(self->values, "zone_name", plan->access.network.zone_name);
    return sky_journal_write(self->call, AWS_INSTANCES_STEP,
                             aws_instances_step(&self->cluster, plan, 0));
}

static sky_status render(cfn_stack *self, json_t *template)
{
    sky_call *call = self->call;
    json_t *version = aws_template_attribute(call, "Launch", "LatestVersionNumber");
    json_t *tags = aws_template_tags(call, aws_cluster_tags(&self->cluster, "launch-template"));
    json_t *data = aws_template_launch_data(call, aws_specification(&self->cluster, self->context));

    aws_template_add(call, template, launch_part, NULL, NULL);
    json_object_update(aws_template_properties(template, "Launch"),
                       sky_pack(call, "{s:O, s:[{s:s, s:O}]}", "LaunchTemplateData", data,
                                "TagSpecifications", "ResourceType", "launch-template", "Tags",
                                tags));
    for (size_t rank = 0; rank < self->cluster.record.num_nodes; rank++) {
        aws_template_add(call, template, node_part, sky_format(call, "%zu", rank),
                         sky_pack(call, "{s:O}", "Version", version));
    }
    return SKY_SUCCESS;
}

static sky_status yield(cfn_stack *self)
{
    return aws_plan_forgo_volume_tags(self->call, self->context);
}

static sky_status created(cfn_stack *self, json_t *output)
{
    sky_call *call = self->call;
    aws_plan *plan = self->context;
    json_t *step = aws_instances_step(&self->cluster, plan, 0);
    sky_list ids = sky_list_new(call);
    json_t *resources = NULL;

    SKY_TRY(aws_stack_resources(&self->stack, &resources));
    for (size_t rank = 0; rank < self->cluster.record.num_nodes; rank++) {
        const char *id = aws_stack_resource_id(resources, sky_format(call, "Node%zu", rank));
        if (id == NULL) {
            return sky_fail(call, SKY_ERROR, "the stack %s lists no instance for the node %zu",
                            self->stack.name, rank);
        }
        sky_list_add(&ids, id);
    }
    json_object_set(step, "ids", sky_json_array(&ids));
    SKY_TRY(sky_journal_write(call, AWS_INSTANCES_STEP, step));
    SKY_TRY(aws_instances_await_running(&self->cluster, &ids, output));
    SKY_TRY(aws_access_confirm(&self->cluster, &plan->access));
    aws_reservation_announce(call, &plan->reservation);
    json_object_set(output, "receipt", aws_plan_receipt(call, plan));
    return SKY_SUCCESS;
}

static json_t *input_of(const cfn_stack *self)
{
    return sky_pack(self->call, "{s:O}", "cluster", self->cluster.record.document);
}

static sky_status query(cfn_stack *self, json_t *output)
{
    return aws_query(self->call, input_of(self), output);
}

static sky_status stop(cfn_stack *self, json_t *output)
{
    return aws_stop(self->call, input_of(self), output);
}

static sky_status start(cfn_stack *self, json_t *output)
{
    return aws_start(self->call, input_of(self), output);
}

const cfn_kind cfn_plain = {
    .name = "plain",
    .resolve = resolve,
    .prepare = prepare,
    .render = render,
    .yield = yield,
    .created = created,
    .query = query,
    .stop = stop,
    .start = start,
};
