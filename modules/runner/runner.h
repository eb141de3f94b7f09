/* What the runner's files share. */
#ifndef RUNNER_RUNNER_H
#define RUNNER_RUNNER_H

#include <sky/module.h>

/* The exit codes that tell of a job, as in SkyPilot. */
#define EXIT_JOB_FAILED 100
#define EXIT_JOB_NOT_FINISHED 101
#define EXIT_JOB_NOT_FOUND 102
#define EXIT_JOB_CANCELLED 103

/* install.c */

/* A script for a node's `sh -s`: the functions of node.sh, to which calls are added. */
sky_buffer script_new(sky_call *call);
void script_add(sky_buffer *script, const char *const *words);
#define SCRIPT_ADD(script, ...) script_add(script, (const char *const[]){__VA_ARGS__, NULL})

/* Runs a script on the head, and gives the process for its output. */
SKY_MUST_USE sky_status script_run_on_head(sky_call *call, const sky_cluster *cluster,
                                           const sky_buffer *script, const char *doing,
                                           sky_process *process);

/* Waits for the nodes, puts the job scripts on them, and lets the head reach the others. */
SKY_MUST_USE sky_status runner_install(sky_call *call, const sky_cluster *cluster);

/* sync.c */

/* Refuses, before anything is made, what could not be copied to the nodes of this offer. */
SKY_MUST_USE sky_status sync_check(sky_call *call, const json_t *task, const json_t *offer);

/* Copies the task's workdir and file_mounts, and those of the cluster's identity, to all nodes. */
SKY_MUST_USE sky_status sync_files(sky_call *call, const sky_cluster *cluster, const json_t *task);

/* job.c */

struct job {
    long id;
    const char *status;
    double submitted;
    const char *name; /* these two may be empty */
    const char *cause;
};

struct jobs {
    struct job *items;
    size_t count;
};

/* Starts the task's setup and run. `*id` is 0 if it has neither. */
SKY_MUST_USE sky_status job_submit(sky_call *call, const sky_cluster *cluster,
                                   const json_t *request, const sky_resources *resources, long *id);

/* Runs jobs.sh on the head. A job that is not found fails, with its exit code set. */
SKY_MUST_USE sky_status jobs_command(sky_call *call, const sky_cluster *cluster, const char *action,
                                     const sky_list *arguments, sky_process *process);

/* The same for the actions that list jobs. Each of `ids` is a number or "last"; none means all. */
SKY_MUST_USE sky_status jobs_list(sky_call *call, const sky_cluster *cluster, const char *action,
                                  const sky_list *ids, struct jobs *jobs);

bool job_has_ended(const struct job *job);

/* Says how a job stands, and sets the exit code that goes with that. */
SKY_MUST_USE sky_status job_report(sky_call *call, const sky_cluster *cluster, const char *id);

/* follow.c */

/* Prints a job's output, each line under its phase and rank: the last `lines` of each node's, or
 * all for 0. With `follow` it goes on to the job's end, or to Ctrl-C, and then reports the job. */
SKY_MUST_USE sky_status job_show_logs(sky_call *call, const sky_cluster *cluster, const char *id,
                                      long lines, bool follow);

/* verbs.c */

extern const sky_verb runner_verbs[];

#endif
