/* Running commands on a cluster's nodes and copying files to them, however they are reached. */
#ifndef SKY_NODE_H
#define SKY_NODE_H

#include <sky/cluster.h>
#include <sky/process.h>

/* The public half of the user's key for nodes, as one line of authorized_keys. The key (Ed25519) is
 * made on first use. */
SKY_MUST_USE sky_status sky_ssh_public_key(sky_call *call, const char **public_key);

/* Where the private half of that key is, or will be. */
const char *sky_ssh_key_file(sky_call *call);

/* Both halves of a key with which one cluster's nodes log in to each other. It is made on first
 * use, and goes with the cluster. */
SKY_MUST_USE sky_status sky_cluster_key(sky_call *call, const sky_cluster *cluster,
                                        const char **private_key, const char **public_key);

/* Waits until every node accepts a command. */
SKY_MUST_USE sky_status sky_nodes_wait(sky_call *call, const sky_cluster *cluster);

/* Sets `process->argv` so that sky_run runs the shell command in the home folder of one node. */
SKY_MUST_USE sky_status sky_node_command(sky_call *call, const sky_cluster *cluster, size_t rank,
                                         const char *command, sky_process *process);

/* sky_run for such processes. One that a busy sshd turned away, and so has not run, is run again.
 * So is one whose connection timed out, once the provider has let this machine's address in. */
SKY_MUST_USE sky_status sky_run_on_nodes(sky_call *call, sky_process *processes, size_t count);

/* The same for short commands that have a `timeout` and are safe to repeat. One that is silent for
 * a few seconds is ended, and gets its full time once this machine's address has been let in. */
SKY_MUST_USE sky_status sky_ask_nodes(sky_call *call, sky_process *processes, size_t count);

/* The same for one process on each node, by rank, while the nodes may still be booting. Each is run
 * again for as long as its node is not reached, so it must be safe to repeat. It fails within
 * seconds if a node halts or the cluster is deleted. */
SKY_MUST_USE sky_status sky_nodes_run_once_up(sky_call *call, const sky_cluster *cluster,
                                              sky_process *processes);

/* Judges such a process once it has ended. `doing` completes "cannot ... on node 1". A node that
 * could not be reached gives SKY_UNAVAILABLE, any other exit code but 0 SKY_ERROR. */
SKY_MUST_USE sky_status sky_node_result(sky_call *call, const sky_cluster *cluster, size_t rank,
                                        const sky_process *process, const char *doing);

/* Runs a shell command at once on all nodes that are not gone, with `input` (or NULL) as its
 * standard input. */
SKY_MUST_USE sky_status sky_nodes_run(sky_call *call, const sky_cluster *cluster,
                                      const char *command, const char *input, const char *doing);

/* One file or folder to copy. A folder's content is merged into the destination. */
typedef struct sky_transfer {
    const char *source;      /* an absolute path here */
    const char *destination; /* absolute, or relative to the node's home; its parent exists */
    const sky_list *filters; /* rsync's filter rules, or NULL */
    void *reserved[4];
} sky_transfer;

/* Copies to all nodes at once, sending only what differs. */
SKY_MUST_USE sky_status sky_nodes_copy(sky_call *call, const sky_cluster *cluster,
                                       const sky_transfer *transfer);

/* The same for just these files and subfolders of a folder, or for a file, however like the node's
 * they look. The filters do not apply, and a path that has gone is passed over. */
SKY_MUST_USE sky_status sky_nodes_copy_paths(sky_call *call, const sky_cluster *cluster,
                                             const sky_transfer *transfer, const sky_list *paths);

#endif
