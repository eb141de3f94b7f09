/* The stack of `launch --via aws-cfn`: a launch template, and an instance for each node. */
#include "aws-cfn/cluster.h"

#include "aws-common/launch/instances.h"
#include "aws-common/launch/successor.h"
#include "aws-common/launch/tags.h"

/* A stack has 500 resources at most. */
#define MOST_NODES 499

/* Among the values: an aws_specification for each generation, and each rank's generation. */
#define SPECIFICATIONS "specifications"
#define GENERATIONS "generations"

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

/* Each replacement of lost nodes is a generation, with a launch template of its own. */
static size_t generation_of(const cfn_stack *self, size_t rank)
{
    return (size_t)json_integer_value(
        json_array_get(json_object_get(self->values, GENERATIONS), rank));
}

static const char *suffix(sky_call *call, size_t generation)
{
    return generation > 0 ? sky_format(call, "Again%zu", generation) : "";
}

static void add_launch(cfn_stack *self, json_t *template, size_t generation)
{
    sky_call *call = self->call;
    json_t *tags = aws_template_tags(call, aws_cluster_tags(&self->cluster, "launch-template"));
    json_t *data = aws_template_launch_data(
        call, json_array_get(json_object_get(self->values, SPECIFICATIONS), generation));

    aws_template_add(call, template, launch_part, suffix(call, generation), NULL);
    json_object_update(
        aws_template_properties(template, sky_format(call, "Launch%s", suffix(call, generation))),
        sky_pack(call, "{s:O, s:[{s:s, s:O}]}", "LaunchTemplateData", data, "TagSpecifications",
                 "ResourceType", "launch-template", "Tags", tags));
}

static sky_status render(cfn_stack *self, json_t *template)
{
    sky_call *call = self->call;
    if (self->context != NULL) {
        json_object_set(self->values, SPECIFICATIONS,
                        sky_pack(call, "[O]", aws_specification(&self->cluster, self->context)));
    }
    for (size_t rank = 0; rank < self->cluster.record.num_nodes; rank++) {
        const char *again = suffix(call, generation_of(self, rank));
        const char *launch = sky_format(call, "Launch%s", again);
        if (aws_template_properties(template, launch) == NULL) {
            add_launch(self, template, generation_of(self, rank));
        }
        aws_template_add(call, template, node_part, sky_format(call, "%zu%s", rank, again),
                         sky_pack(call, "{s:O, s:O}", "Launch", aws_template_ref(call, launch),
                                  "Version",
                                  aws_template_attribute(call, launch, "LatestVersionNumber")));
    }
    return SKY_SUCCESS;
}

static sky_status yield(cfn_stack *self)
{
    return aws_plan_forgo_volume_tags(self->call, self->context);
}

static sky_status await_nodes(cfn_stack *self, json_t *output)
{
    sky_call *call = self->call;
    json_t *step = sky_journal_read(call, AWS_INSTANCES_STEP);
    sky_list ids = sky_list_new(call);
    json_t *resources = NULL;

    SKY_TRY(aws_stack_resources(&self->stack, &resources));
    for (size_t rank = 0; rank < self->cluster.record.num_nodes; rank++) {
        const char *name =
            sky_format(call, "Node%zu%s", rank, suffix(call, generation_of(self, rank)));
        if (aws_stack_resource_id(resources, name) == NULL) {
            return sky_fail(call, SKY_ERROR, "the stack %s lists no instance for the node %zu",
                            self->stack.name, rank);
        }
        sky_list_add(&ids, aws_stack_resource_id(resources, name));
    }
    json_object_set(step, "ids", sky_json_array(&ids));
    SKY_TRY(sky_journal_write(call, AWS_INSTANCES_STEP, step));
    return aws_instances_await_running(&self->cluster, &ids, output);
}

static sky_status created(cfn_stack *self, json_t *output)
{
    aws_plan *plan = self->context;

    SKY_TRY(await_nodes(self, output));
    SKY_TRY(aws_access_confirm(&self->cluster, &plan->access));
    aws_reservation_announce(self->call, &plan->reservation);
    json_object_set(output, "receipt", aws_plan_receipt(self->call, plan));
    return SKY_SUCCESS;
}

static sky_status add_generation(cfn_stack *self)
{
    json_t *specifications = json_object_get(self->values, SPECIFICATIONS);
    json_t *next = sky_keep(self->call, json_deep_copy(json_array_get(specifications, 0)));
    json_t *generations = sky_pack(self->call, "[]");
    aws_instances found;

    SKY_TRY(aws_successor_specify(&self->cluster, next, &found));
    for (size_t rank = 0; rank < self->cluster.record.num_nodes; rank++) {
        const char *state = sky_get_text(json_array_get(self->cluster.record.nodes, rank), "state");
        size_t generation =
            sky_equal(state, "gone") ? json_array_size(specifications) : generation_of(self, rank);
        json_array_append_new(generations, json_integer((json_int_t)generation));
    }
    json_array_append(specifications, next);
    json_object_set(self->values, GENERATIONS, generations);
    return SKY_SUCCESS;
}

/* The change must touch no node that lives, whatever has been done to the stack meanwhile. */
static sky_status check_survivors(const cfn_stack *self, const aws_change *change)
{
    sky_list lost = sky_list_new(self->call);
    size_t index = 0;
    json_t *resource = NULL;

    json_array_foreach(change->resources, index, resource) {
        bool lives = false;
        for (size_t rank = 0; rank < json_array_size(self->cluster.record.nodes); rank++) {
            const json_t *node = json_array_get(self->cluster.record.nodes, rank);
            lives |= sky_equal(sky_get_text(node, "id"), sky_get_text(resource, "id")) &&
                     !sky_equal(sky_get_text(node, "state"), "gone");
        }
        SKY_LIST_ADD(&lost, lives ? NULL : sky_get_text(resource, "name"));
    }
    return aws_change_check(self->call, change, &lost) == SKY_SUCCESS
               ? SKY_SUCCESS
               : sky_fail(self->call, SKY_UNSUPPORTED,
                          "the stack %s has been changed, and cannot get new nodes without losing "
                          "others",
                          self->stack.name);
}

sky_status cfn_replace(sky_call *call, json_t *input, json_t *output)
{
    cfn_stack self;
    const cfn_kind *kind = NULL;
    aws_deployment deployment;
    aws_change change;

    SKY_TRY(cfn_stack_load(call, input, &self, &kind));
    if (kind != &cfn_plain) {
        return SKY_IGNORE;
    }
    SKY_TRY(aws_cluster_connect(&self.cluster));
    SKY_TRY(aws_stack_settle(&self.stack));
    SKY_TRY(add_generation(&self));
    SKY_TRY(cfn_stack_render(&self, kind, &deployment));
    SKY_TRY(aws_change_plan(&self.stack, &deployment, &change));
    sky_status status = check_survivors(&self, &change);
    if (status != SKY_SUCCESS) {
        aws_change_discard(&self.stack, &change);
        return status;
    }
    SKY_TRY(aws_change_apply(&self.stack, &change));
    SKY_TRY(sky_journal_write(call, CFN_VALUES_STEP, self.values));
    return await_nodes(&self, output);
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
