/* Submitting a job to the head, and asking after it. */
#include "runner.h"

#include <string.h>
#include <time.h>

static void add_variable(sky_buffer *text, const char *name, const char *value)
{
    sky_buffer_format(text, "export %s\n",
                      sky_shell_quote(text->call, sky_format(text->call, "%s=%s", name, value)));
}

static void add_variables(sky_buffer *text, json_t *map)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(map, name, value) {
        add_variable(text, name, json_is_string(value) ? json_string_value(value) : "");
    }
}

struct submission {
    const sky_cluster *cluster;
    const json_t *task;
    const char *folder; /* on the head */
    const char *task_id;
    long accelerators; /* of each node, rounded up */
    sky_buffer script;
};

/* SkyPilot spells the variables that describe the nodes one way for setup, and another for run. */
static void add_node_variables(sky_buffer *text, const struct submission *submission,
                               const char *prefix, size_t nodes)
{
    sky_call *call = text->call;
    sky_list addresses = sky_list_new(call);
    for (size_t rank = 0; rank < nodes; rank++) {
        sky_list_add(&addresses,
                     sky_get_text(json_array_get(submission->cluster->nodes, rank), "private_ip"));
    }
    sky_buffer_format(text, "export %sNODE_RANK=\"$SKY_LAUNCH_RANK\"\n", prefix);
    add_variable(text, sky_format(call, "%sNODE_IPS", prefix), sky_join(&addresses, "\n"));
    add_variable(text, sky_format(call, "%sNUM_GPUS_PER_NODE", prefix),
                 sky_format(call, "%ld", submission->accelerators));
    add_variable(text, "SKYPILOT_NUM_NODES", sky_format(call, "%zu", nodes));
}

/* It comes before `run`, not `setup`, which may install the driver. */
static void add_gpu_check(sky_buffer *text, const struct submission *submission)
{
    const json_t *offer = submission->cluster->offer;
    const char *cuda = sky_setting_text(text->call, "runner.min_cuda");
    bool bought = !sky_get_flag(offer, "confined") &&
                  sky_equal_nocase(sky_get_text(offer, "accelerator_maker"), "nvidia");
    if (bought || cuda != NULL) {
        sky_buffer_format(text, "sh ~/.sky-launch/gpus.sh %ld %s || exit\n",
                          submission->accelerators,
                          sky_shell_quote(text->call, cuda != NULL ? cuda : ""));
    }
}

static void add_phase(sky_call *call, struct submission *submission, const char *phase,
                      size_t nodes)
{
    const sky_cluster *cluster = submission->cluster;
    json_t *info = sky_pack(call, "{s:s, s:s, s:s?, s:s?}", "cluster_name", cluster->name, "cloud",
                            cluster->cloud, "region", cluster->region, "zone", cluster->zone);
    sky_buffer text = sky_buffer_new(call);
    if (sky_equal(phase, "run")) {
        add_gpu_check(&text, submission);
    }
    add_variable(&text, "PYTHONUNBUFFERED", "1");
    add_variable(&text, "SKYPILOT_TASK_ID", submission->task_id);
    add_variable(&text, "SKYPILOT_CLUSTER_INFO", sky_json_dump(call, info, false));
    add_variable(&text, "SKYPILOT_USER", sky_login_name(call));
    add_variables(&text, json_object_get(submission->task, "envs"));
    add_variables(&text, json_object_get(submission->task, "secrets"));
    add_node_variables(&text, submission,
                       sky_equal(phase, "setup") ? "SKYPILOT_SETUP_" : "SKYPILOT_", nodes);
    sky_buffer_format(&text, "sky_phase=%s sky_script=%s\n", phase,
                      sky_shell_quote(call, sky_get_text(submission->task, phase)));

    const char *stem = sky_format(call, "%s/%s", submission->folder, phase);
    SCRIPT_ADD(&submission->script, "put", sky_format(call, "%s.variables", stem), text.data);
    SCRIPT_ADD(&submission->script, "put", sky_format(call, "%s.nodes", stem),
               sky_format(call, "%zu\n", nodes));
}

static long accelerators_per_node(const sky_cluster *cluster, const sky_resources *resources)
{
    void *first = json_object_iter(json_object_get(cluster->offer, "accelerators"));
    double count = resources->accelerator_count > 0
                       ? resources->accelerator_count
                       : json_number_value(json_object_iter_value(first));
    return (long)count + ((double)(long)count < count);
}

static const char *make_task_id(sky_call *call, const sky_cluster *cluster, const char *mark)
{
    time_t now = time(NULL);
    struct tm parts;
    char stamp[sizeof "2026-12-31-23-59-59"] = "";
    strftime(stamp, sizeof stamp, "%Y-%m-%d-%H-%M-%S", gmtime_r(&now, &parts));
    return sky_format(call, "sky-%s_%s_%.6s", stamp, cluster->name, mark);
}

static const char *one_line(sky_call *call, const char *text)
{
    sky_list pieces = sky_split(call, text != NULL ? text : "", "\t\r\n");
    return sky_join(&pieces, " ");
}

sky_status job_submit(sky_call *call, const sky_cluster *cluster, const json_t *request,
                      const sky_resources *resources, long *id)
{
    const json_t *task = json_object_get(request, "task");
    bool has_setup = sky_get_text(task, "setup") != NULL &&
                     !sky_get_flag(json_object_get(request, "options"), "no_setup");
    *id = 0;
    if (!has_setup && sky_get_text(task, "run") == NULL) {
        return SKY_SUCCESS;
    }
    const char *mark = sky_random_hex(call, 16);
    struct submission submission = {
        .cluster = cluster,
        .task = task,
        .folder = sky_format(call, "staged/%s", mark),
        .task_id = make_task_id(call, cluster, mark),
        .accelerators = accelerators_per_node(cluster, resources),
        .script = script_new(call),
    };
    if (has_setup) {
        add_phase(call, &submission, "setup", cluster->num_nodes);
    }
    if (sky_get_text(task, "run") != NULL) {
        add_phase(call, &submission, "run", (size_t)sky_get_number(request, "num_nodes", 1));
    }
    SCRIPT_ADD(&submission.script, "put", sky_format(call, "%s/name", submission.folder),
               one_line(call, sky_get_text(request, "name")));
    SCRIPT_ADD(&submission.script, "sh", ".sky-launch/jobs.sh", "submit", mark);

    sky_process process;
    SKY_TRY(script_run_on_head(call, cluster, &submission.script, "submit the job", &process));
    sky_list words = sky_split(call, process.output.data, " \n");
    if (words.count < 2 || !sky_parse_integer(words.items[words.count - 1], id)) {
        return sky_fail(call, SKY_ERROR,
                        "the head of %s gave the job no id; see `sky-launch queue %s`",
                        cluster->name, cluster->name);
    }
    return SKY_SUCCESS;
}

sky_status jobs_command(sky_call *call, const sky_cluster *cluster, const char *action,
                        const sky_list *arguments, sky_process *process)
{
    sky_buffer command = sky_buffer_new(call);
    sky_buffer_format(&command, "sh .sky-launch/jobs.sh %s", action);
    for (size_t index = 0; index < arguments->count; index++) {
        sky_buffer_format(&command, " %s", sky_shell_quote(call, arguments->items[index]));
    }
    SKY_TRY(sky_node_command(call, cluster, 0, command.data, process));
    SKY_TRY(sky_run(call, process, 1));
    if (process->exit_code == EXIT_JOB_NOT_FOUND) {
        sky_set_exit_code(call, EXIT_JOB_NOT_FOUND);
        return sky_fail(call, SKY_ERROR, "%s has no such job; `sky-launch queue %s` lists them",
                        cluster->name, cluster->name);
    }
    return sky_node_result(call, cluster, 0, process, sky_format(call, "%s jobs", action));
}

sky_status jobs_list(sky_call *call, const sky_cluster *cluster, const char *action,
                     const sky_list *ids, struct jobs *jobs)
{
    sky_process process = {0};
    SKY_TRY(jobs_command(call, cluster, action, ids, &process));
    sky_list lines = sky_split(call, sky_scrub(call, process.output.data), "\n");
    *jobs = (struct jobs){.items = SKY_NEW(call, struct job, lines.count)};

    for (size_t index = 0; index < lines.count; index++) {
        sky_list fields = sky_split(call, lines.items[index], "\t");
        struct job job = {0};
        if (fields.count == 6 && sky_ends_with(fields.items[0], "job") &&
            sky_parse_integer(fields.items[1], &job.id) &&
            sky_parse_number(fields.items[3], &job.submitted)) {
            job.status = fields.items[2];
            job.name = fields.items[4] + 1; /* each has a dash in front, so as never to be empty */
            job.cause = fields.items[5] + 1;
            jobs->items[jobs->count++] = job;
        }
    }
    return SKY_SUCCESS;
}

static int exit_code_of(const struct job *job)
{
    if (sky_equal(job->status, "SUCCEEDED")) {
        return 0;
    }
    if (sky_equal(job->status, "CANCELLED")) {
        return EXIT_JOB_CANCELLED;
    }
    return sky_starts_with(job->status, "FAILED") ? EXIT_JOB_FAILED : EXIT_JOB_NOT_FINISHED;
}

bool job_has_ended(const struct job *job)
{
    return exit_code_of(job) != EXIT_JOB_NOT_FINISHED;
}

sky_status job_report(sky_call *call, const sky_cluster *cluster, const char *id)
{
    sky_list ids = sky_split(call, id, " ");
    struct jobs jobs;
    SKY_TRY(jobs_list(call, cluster, "list", &ids, &jobs));
    if (jobs.count != 1) {
        return sky_fail(call, SKY_ERROR, "the head of %s said nothing of job %s", cluster->name,
                        id);
    }
    const struct job *job = &jobs.items[0];
    sky_say(call, "Job %ld %s%s%s.", job->id, job->status, *job->cause != '\0' ? ": " : "",
            job->cause);
    sky_set_exit_code(call, exit_code_of(job));
    return SKY_SUCCESS;
}
