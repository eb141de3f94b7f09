/* `queue`, `logs` and `cancel`. */
#include "runner.h"

#include <time.h>

/* Gives the cluster that the first operand names, and the job ids after it. */
static sky_status read_operands(sky_call *call, const json_t *input, sky_cluster *cluster,
                                sky_list *ids)
{
    sky_list operands = sky_json_texts(call, json_object_get(input, "operands"));
    *ids = sky_list_new(call);
    for (size_t index = 1; index < operands.count; index++) {
        long id = 0;
        if (sky_equal(operands.items[index], "last")) {
            sky_list_add(ids, "last");
        } else if (sky_parse_integer(operands.items[index], &id) && id > 0) {
            sky_list_add(ids, sky_format(call, "%ld", id));
        } else {
            return sky_fail(call, SKY_INVALID,
                            "'%s' is not a job's id; `sky-launch queue %s` lists them",
                            operands.items[index], operands.items[0]);
        }
    }
    return sky_cluster_find_up(call, operands.items[0], cluster);
}

static sky_status run_queue(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    sky_cluster cluster;
    sky_list ids;
    struct jobs jobs;
    SKY_TRY(read_operands(call, input, &cluster, &ids));
    SKY_TRY(jobs_list(call, &cluster, "list", &ids, &jobs));

    sky_table *table = sky_table_new(call, ">ID|NAME|SUBMITTED|STATUS|CAUSE");
    json_t *reports = sky_pack(call, "[]");
    for (size_t left = jobs.count; left > 0; left--) {
        const struct job *job = &jobs.items[left - 1];
        if (sky_get_flag(json_object_get(input, "flags"), "skip-finished") && job_has_ended(job)) {
            continue;
        }
        sky_table_add(table, "%ld", job->id);
        sky_table_add(table, "%s", *job->name != '\0' ? job->name : "-");
        sky_table_add(table, "%s ago",
                      sky_format_duration(call, (double)time(NULL) - job->submitted));
        sky_table_add(table, "%s", job->status);
        sky_table_add(table, "%s", job->cause);
        json_array_append(reports,
                          sky_pack(call, "{s:I, s:s?, s:O, s:s, s:s?}", "id", (json_int_t)job->id,
                                   "name", *job->name != '\0' ? job->name : NULL, "submitted_at",
                                   sky_json_number(call, job->submitted), "status", job->status,
                                   "cause", *job->cause != '\0' ? job->cause : NULL));
    }
    if (sky_wants_json(call)) {
        sky_print_json(call, reports);
    } else {
        sky_print(call, "%s", sky_table_text(table));
    }
    return SKY_SUCCESS;
}

static sky_status run_logs(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    const json_t *flags = json_object_get(input, "flags");
    const char *tail = sky_get_text(flags, "tail");
    long lines = 0;
    if (tail != NULL && (!sky_parse_integer(tail, &lines) || lines < 0)) {
        return sky_fail(call, SKY_INVALID, "--tail cannot be '%s'; write a number of lines", tail);
    }
    sky_cluster cluster;
    sky_list ids;
    SKY_TRY(read_operands(call, input, &cluster, &ids));
    const char *id = ids.count > 0 ? ids.items[0] : "last";
    if (sky_get_flag(flags, "status")) {
        return job_report(call, &cluster, id);
    }
    return job_show_logs(call, &cluster, id, lines, !sky_get_flag(flags, "no-follow"));
}

static sky_status run_cancel(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    sky_cluster cluster;
    sky_list ids;
    SKY_TRY(read_operands(call, input, &cluster, &ids));
    if (sky_get_flag(json_object_get(input, "flags"), "all") == (ids.count > 0)) {
        return sky_fail(call, SKY_INVALID, "name the jobs to cancel, or pass --all, but not both");
    }
    SKY_TRY(sky_confirm(call, "Cancel %s%s on %s?", ids.count > 0 ? "job " : "every job",
                        sky_join(&ids, ", "), cluster.name));
    struct jobs jobs;
    SKY_TRY(jobs_list(call, &cluster, "cancel", &ids, &jobs));
    for (size_t index = 0; index < jobs.count; index++) {
        sky_say(call, "Job %ld %s.", jobs.items[index].id, jobs.items[index].status);
    }
    if (jobs.count == 0) {
        sky_say(call, "No job was left to cancel.");
    }
    return SKY_SUCCESS;
}

static const sky_flag queue_flags[] = {
    {"skip-finished", 's', NULL, "only the jobs that have not ended"},
    {0},
};

static const sky_flag logs_flags[] = {
    {"no-follow", 0, NULL, "print what there is, and return"},
    {"tail", 0, "LINES", "start with the last lines of each node's output"},
    {"status", 0, NULL, "print no output: say how the job stands, also by the exit code"},
    {0},
};

static const sky_flag cancel_flags[] = {
    {"all", 'a', NULL, "every job that has not ended"},
    {0},
};

const sky_verb runner_verbs[] = {
    {.name = "queue",
     .operands = "CLUSTER",
     .min_operands = 1,
     .max_operands = 1,
     .summary = "list a cluster's jobs",
     .example = "dev",
     .flags = queue_flags,
     .reports = true,
     .run = run_queue},
    {.name = "logs",
     .operands = "CLUSTER [JOB]",
     .min_operands = 1,
     .max_operands = 2,
     .summary = "follow a job's output; by default the latest job's",
     .example = "dev 1",
     .flags = logs_flags,
     .run = run_logs},
    {.name = "cancel",
     .operands = "CLUSTER [JOB...]",
     .min_operands = 1,
     .max_operands = SKY_ANY_NUMBER,
     .summary = "end jobs",
     .example = "dev 1",
     .flags = cancel_flags,
     .asks = true,
     .run = run_cancel},
    {0},
};
