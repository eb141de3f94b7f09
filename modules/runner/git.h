/* A workdir from git: task.git is {url, ref, origin}. Neither function does anything without it. */
#ifndef RUNNER_GIT_H
#define RUNNER_GIT_H

#include <sky/module.h>

/* Fetches the ref, and gives `request` a task whose `git` has its `commit` and `branch` too. */
SKY_MUST_USE sky_status git_prepare(sky_call *call, json_t *request);

/* Copies that commit, or else the ref's present one, to ~/sky_workdir on all nodes. */
SKY_MUST_USE sky_status git_sync(sky_call *call, const sky_cluster *cluster, const json_t *task);

#endif
