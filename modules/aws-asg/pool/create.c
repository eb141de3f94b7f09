/* `pool create`. */
#include "aws-asg/pool/change.h"
#include "aws-asg/pool/verbs.h"

/* Rebalancing would end machines only to even out the zones. */
static sky_status make(pool_change *self)
{
    aws_fleet *fleet = &self->wanted.fleet;
    aws_client *client = &fleet->cluster.client;
    const pool_sizes *sizes = &self->wanted.sizes;

    SKY_TRY(pool_raise_ceiling(client->call, self->record, sizes->max));
    SKY_TRY(aws_fleet_prepare(fleet));
    self->template.name = asg_name(&fleet->cluster);
    SKY_TRY(pool_change_put(self));
    SKY_TRY(aws_scaling_suspend(client, self->template.name, "AZRebalance"));
    SKY_TRY(
        aws_scaling_set_sizes(client, self->template.name, sizes->min, sizes->size, sizes->max));
    return pool_change_save(self);
}

static void undo(void *context)
{
    pool_change *self = context;
    sky_list kept = sky_list_new(self->pool.call);
    self->undone = pool_remove(&self->pool, &kept) == SKY_SUCCESS;
}

static sky_status roll_back(pool_change *self, sky_status failure)
{
    sky_call *call = self->pool.call;
    sky_undo(call, undo, self);
    if (!self->undone) {
        return sky_fail(call, failure,
                        "%s\nIt could not be undone; run `sky-launch pool delete %s`.",
                        sky_reason(call), self->pool.name);
    }
    return sky_fail(call, failure, "%s\nNothing of the pool %s is left.", sky_reason(call),
                    self->pool.name);
}

/* A pool that can launch nothing, for a cause that will not pass, is not worth keeping. */
static sky_status await_first_machines(pool_change *self)
{
    pool *made = &self->pool;
    sky_call *call = made->call;
    sky_status status = pool_await(made, NULL, self->wanted.sizes.size);

    if (status == SKY_SUCCESS) {
        return SKY_SUCCESS;
    }
    return pool_failure_may_pass(status) || aws_scaling_serving(call, &made->group).count > 0
               ? pool_stop_waiting(made, status)
               : roll_back(self, status);
}

sky_status pool_create(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    const char *name = json_string_value(json_array_get(json_object_get(input, "operands"), 0));
    const json_t *flags = json_object_get(input, "flags");
    pool_change self = {0};

    sky_status status = pool_open(call, name, &self.pool);
    if (status == SKY_SUCCESS) {
        return sky_fail(
            call, SKY_INVALID,
            "the pool '%s' exists; `sky-launch pool update` changes it, and `pool delete` ends it",
            name);
    }
    SKY_TRY(status == SKY_IGNORE ? SKY_SUCCESS : status);
    SKY_TRY(pool_define(call, input, NULL, &self.wanted));
    SKY_TRY(sky_get_flag(flags, "dryrun") ? SKY_SUCCESS : pool_change_look_up(&self));
    pool_change_show(call, &self.wanted);
    if (sky_get_flag(flags, "dryrun")) {
        return SKY_SUCCESS;
    }
    self.pool.cluster = self.wanted.fleet.cluster;
    self.pool.record = self.record;
    SKY_TRY(sky_confirm(call, "Create the pool %s in %s?", name,
                        sky_get_text(self.pool.cluster.record.identity, "summary")));
    SKY_TRY(sky_journal_write(call, POOL_STEP, self.record));
    status = make(&self);
    if (status != SKY_SUCCESS) {
        return roll_back(&self, status);
    }
    SKY_TRY(sky_get_flag(flags, "detach") ? SKY_SUCCESS : await_first_machines(&self));
    sky_say(call, "The pool %s is made; `sky-launch pool status %s` shows its machines.", name,
            name);
    return SKY_SUCCESS;
}
