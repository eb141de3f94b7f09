/* Clusters: the document that describes one, its record on disk, and a module's journal in it. */
#ifndef SKY_CLUSTER_H
#define SKY_CLUSTER_H

#include <sky/resources.h>

/* A cluster document. Its strings and documents are borrowed from it. */
typedef struct sky_cluster {
    const char *name;       /* as typed */
    const char *id;         /* eight hexadecimal digits, new for each attempt to create it */
    const char *cloud_name; /* a lower-case slug of the name, then the id; 40 bytes at most */
    const char *status;     /* INIT, UP, STOPPED or TERMINATING */
    size_t num_nodes;
    json_t *offer;
    const char *cloud; /* these four are the offer's; region and zone may be NULL */
    const char *instance_type;
    const char *region;
    const char *zone;
    sky_resources resources; /* the alternative that the offer meets */
    json_t *boot_scripts;    /* texts to run as root at a node's first boot; may be NULL */
    json_t *identity;        /* what `identify` answered; may be NULL */
    json_t *receipt;         /* what `create` answered; NULL until it has */
    json_t *nodes;           /* by rank; empty until `create` has answered */
    json_t *document;
    long ttl;       /* the seconds of running after which its nodes halt themselves; 0 for never */
    bool needs_ssh; /* a session module will log in, and have the head log in to the others */
    json_t *autostop;     /* {idle_minutes, down, wait_for}, or NULL */
    const char *watchdog; /* sh text to start at each boot; when it exits with 0, halt. Or NULL */
    json_t *permissions;  /* by cloud, the statements that its nodes need; may be NULL */
    void *reserved[8];
} sky_cluster;

SKY_MUST_USE sky_status sky_cluster_unpack(sky_call *call, json_t *document, sky_cluster *cluster);

/* Reads the record of the cluster `name`, for a verb. No lock is taken. Fails with SKY_INVALID when
 * there is no such cluster and, in the second form, with SKY_ERROR when it is not UP. */
SKY_MUST_USE sky_status sky_cluster_find(sky_call *call, const char *name, sky_cluster *cluster);
SKY_MUST_USE sky_status sky_cluster_find_up(sky_call *call, const char *name, sky_cluster *cluster);

/* The names of all clusters on record, sorted. */
SKY_MUST_USE sky_status sky_cluster_list(sky_call *call, sky_list *names);

/* Walks the admit stack for the address ranges that a provider is about to let in. It calls this
 * before it writes anything to the cloud for them. */
SKY_MUST_USE sky_status sky_admit_sources(sky_call *call, const sky_cluster *cluster,
                                          const sky_list *sources);

/* The journal, for the operations of `provision` and `ports`.
 *
 * Write a step, with whatever is needed to find its effect again (such as a client token), before
 * the cloud hears of it. When this succeeds the step is on disk, and `destroy` or `close_ports`
 * will see it even if the launcher is killed at once. Writing a name again replaces its step. Erase
 * a step once it is undone, or is known to have had no effect. Each module has steps of its own for
 * each of the two facilities. A step holds no secret. */
SKY_MUST_USE sky_status sky_journal_write(sky_call *call, const char *name, json_t *step);
SKY_MUST_USE sky_status sky_journal_erase(sky_call *call, const char *name);

/* A copy of a step, or NULL. */
json_t *sky_journal_read(sky_call *call, const char *name);

/* A verb's own journal, for something that is no cluster. This waits for its lock, which goes when
 * `call` ends, and until then the three functions above work on it. It exists for as long as it has
 * a step. A step "ceiling", {dollars}, tells the admit stack the most that it may cost an hour. */
SKY_MUST_USE sky_status sky_journal_open(sky_call *call, const char *kind, const char *name);

/* Its steps by name, read without the lock. SKY_IGNORE if there is no such journal. */
SKY_MUST_USE sky_status sky_journal_peek(sky_call *call, const char *kind, const char *name,
                                         json_t **steps);

/* The names of a kind's journals, sorted; for a NULL `kind`, the kinds. */
SKY_MUST_USE sky_status sky_journal_list(sky_call *call, const char *kind, sky_list *names);

#endif
