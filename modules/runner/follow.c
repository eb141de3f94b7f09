/* Printing a job's output, each line under its phase and rank, in constant memory.
 *
 * The head sends "submitted ID WAITS" for a new job, the line "mark MARK ID", and then what `tail
 * -v` makes of the nodes' logs: pieces of them, each after the header "\n==> MARK.PHASE.RANK.log
 * <==\n". The last, of the phase "end", lists the job. */
#include "runner.h"

#include <string.h>

#define DISK_IS_FULL "sky-launch: the disk is full\n" /* see disk.sh */
#define LONGEST_LINE 65536                            /* a longer one is broken up */

struct stream {
    const char *prefix;
    sky_buffer line;   /* what has come of a line that has not ended */
    bool after_return; /* its last line ended in a carriage return, as a progress bar's do */
};

struct follower {
    sky_call *call;
    const sky_cluster *cluster;
    bool follows; /* to the job's end */
    size_t nodes;
    struct stream *streams; /* setup's, then run's */
    struct stream *current;
    const char *header; /* up to the phase; NULL until the mark has come */
    long id;
    bool at_end;
    sky_buffer listing;
    sky_buffer pending; /* what may be the start of a header */
    sky_buffer ready;
};

static void clear(sky_buffer *buffer)
{
    buffer->size = 0;
    buffer->data[0] = '\0';
}

static void end_line(struct follower *follower, struct stream *stream, char ending)
{
    bool empty = stream->line.size == 0;
    if (!empty || (ending == '\n' && !stream->after_return)) {
        sky_buffer_add(&follower->ready, stream->prefix);
        sky_buffer_add_bytes(&follower->ready, stream->line.data, stream->line.size);
    }
    if (!empty || ending == '\n') {
        sky_buffer_add_bytes(&follower->ready, &ending, 1);
        stream->after_return = ending == '\r';
    }
    clear(&stream->line);
}

static void take_output(struct follower *follower, const char *bytes, const char *end)
{
    if (follower->at_end) {
        sky_buffer_add_bytes(&follower->listing, bytes, (size_t)(end - bytes));
        return;
    }
    struct stream *stream = follower->current;
    while (stream != NULL && bytes < end) {
        const char *stop = memchr(bytes, '\n', (size_t)(end - bytes));
        stop = stop != NULL ? stop : end;
        const char *carriage_return = memchr(bytes, '\r', (size_t)(stop - bytes));
        stop = carriage_return != NULL ? carriage_return : stop;

        sky_buffer_add_bytes(&stream->line, bytes, (size_t)(stop - bytes));
        if (stop < end) {
            end_line(follower, stream, *stop);
        } else if (stream->line.size >= LONGEST_LINE) {
            end_line(follower, stream, '\n');
        }
        bytes = stop < end ? stop + 1 : end;
    }
}

/* `name` is "PHASE.RANK.log <==". */
static void switch_stream(struct follower *follower, const char *name, size_t length)
{
    SKY_SCRATCH(scratch, follower->call);
    sky_list parts = sky_split(scratch, sky_copy_bytes(scratch, name, length), ".");
    long rank = 0;
    follower->at_end = sky_equal(parts.items[0], "end");
    if (follower->at_end || parts.count < 2 || !sky_parse_integer(parts.items[1], &rank) ||
        rank < 0 || (size_t)rank >= follower->nodes) {
        follower->current = NULL;
        return;
    }
    bool setup = sky_equal(parts.items[0], "setup");
    struct stream *stream = &follower->streams[(setup ? 0 : follower->nodes) + (size_t)rank];
    if (stream->prefix == NULL) {
        stream->prefix = sky_format(follower->call, "(%srank %ld) ", setup ? "setup, " : "", rank);
        stream->line = sky_buffer_new(follower->call);
    }
    follower->current = stream;
}

static void announce(const struct follower *follower, bool waits)
{
    sky_call *call = follower->call;
    const char *fate = waits ? "waits for accelerators" : "is submitted";
    if (follower->follows) {
        sky_say(call, "Job %ld %s. Ctrl-C stops following it, and leaves it running.", follower->id,
                fate);
    } else {
        sky_say(call, "Job %ld %s. Follow: sky-launch logs %s %ld", follower->id, fate,
                follower->cluster->name, follower->id);
    }
}

/* Takes one line from before the logs, and gives its length. Login scripts may print there too. */
static size_t take_mark(struct follower *follower, const char *text, size_t size)
{
    const char *end = memchr(text, '\n', size);
    if (end == NULL) {
        return 0;
    }
    sky_list words =
        sky_split(follower->call, sky_copy_bytes(follower->call, text, (size_t)(end - text)), " ");
    const char **last = words.items + (words.count > 3 ? words.count - 3 : 0);
    if (words.count >= 3 && sky_ends_with(last[0], "mark") &&
        sky_parse_integer(last[2], &follower->id)) {
        follower->header = sky_format(follower->call, "==> %s.", last[1]);
    } else if (words.count == 3 && sky_equal(last[0], "submitted") &&
               sky_parse_integer(last[1], &follower->id)) {
        announce(follower, sky_equal(last[2], "yes"));
    } else if (sky_starts_with(text, DISK_IS_FULL)) {
        sky_warn(follower->call, "the disk is full on node 0 of %s", follower->cluster->name);
    }
    return (size_t)(end - text) + 1;
}

/* The length of the end of the text that more bytes could make a header of. A newline alone is not
 * held back, or every line would wait for the next. */
static size_t unfinished_header(const char *header, const char *text, const char *end)
{
    const char *newline = memrchr(text, '\n', (size_t)(end - text));
    const char *start = newline != NULL ? newline + 1 : text;
    size_t length = (size_t)(end - start);
    bool may_be = length > 0 && length < strlen(header) && memcmp(start, header, length) == 0;
    return may_be ? length + (newline != NULL) : 0;
}

static size_t take_pieces(struct follower *follower, const char *text, size_t size)
{
    const char *next = text;
    const char *end = text + size;
    for (;;) {
        const char *header =
            memmem(next, (size_t)(end - next), follower->header, strlen(follower->header));
        if (header == NULL) {
            end -= unfinished_header(follower->header, next, end);
            take_output(follower, next, end);
            return (size_t)(end - text);
        }
        const char *before = header > next && header[-1] == '\n' ? header - 1 : header;
        take_output(follower, next, before);
        const char *name = header + strlen(follower->header);
        const char *newline = memchr(name, '\n', (size_t)(end - name));
        if (newline == NULL) {
            return (size_t)(before - text);
        }
        switch_stream(follower, name, (size_t)(newline - name));
        next = newline + 1;
    }
}

static void flush(struct follower *follower)
{
    sky_print_bytes(follower->call, follower->ready.data, follower->ready.size);
    clear(&follower->ready);
}

void follower_take(void *context, const char *bytes, size_t size)
{
    struct follower *follower = context;
    sky_buffer *pending = &follower->pending;
    sky_buffer_add_bytes(pending, bytes, size);

    size_t used = 0;
    for (size_t step = 1; follower->header == NULL && step > 0; used += step) {
        step = take_mark(follower, pending->data + used, pending->size - used);
    }
    if (follower->header != NULL) {
        used += take_pieces(follower, pending->data + used, pending->size - used);
    }
    pending->size -= used;
    memmove(pending->data, pending->data + used, pending->size + 1);
    flush(follower);
}

static void finish(struct follower *follower)
{
    take_output(follower, follower->pending.data, follower->pending.data + follower->pending.size);
    for (size_t index = 0; index < 2 * follower->nodes; index++) {
        struct stream *stream = &follower->streams[index];
        if (stream->line.size > 0 || stream->after_return) {
            end_line(follower, stream, '\n');
        }
    }
    flush(follower);
}

struct follower *follower_new(sky_call *call, const sky_cluster *cluster, bool follows)
{
    struct follower *follower = SKY_NEW(call, struct follower, 1);
    *follower = (struct follower){
        .call = call,
        .cluster = cluster,
        .follows = follows,
        .nodes = cluster->num_nodes,
        .streams = SKY_NEW(call, struct stream, 2 * cluster->num_nodes),
        .pending = sky_buffer_new(call),
        .ready = sky_buffer_new(call),
        .listing = sky_buffer_new(call),
    };
    return follower;
}

long follower_job(const struct follower *follower)
{
    return follower->id;
}

sky_status follower_finish(struct follower *follower, sky_status status, const sky_process *process)
{
    sky_call *call = follower->call;
    const char *name = follower->cluster->name;
    finish(follower);
    if (status == SKY_CANCELLED && follower->follows && follower->id != 0) {
        sky_say(call,
                "\nDetached: the job goes on. Follow: sky-launch logs %s %ld   Cancel: sky-launch "
                "cancel %s %ld",
                name, follower->id, name, follower->id);
        sky_set_exit_code(call, EXIT_JOB_NOT_FINISHED);
        return SKY_SUCCESS;
    }
    SKY_TRY(status);
    status = jobs_result(call, follower->cluster, process, "follow");
    if (status == SKY_UNAVAILABLE && follower->id != 0) {
        return sky_fail(call, status, "%s\nThe job may be going on; to see: sky-launch logs %s %ld",
                        sky_reason(call), name, follower->id);
    }
    SKY_TRY(status);
    return follower->follows
               ? job_report(call, follower->cluster, jobs_parse(call, follower->listing.data))
               : SKY_SUCCESS;
}

sky_status job_show_logs(sky_call *call, const sky_cluster *cluster, const char *id, long lines,
                         bool follow)
{
    struct follower *follower = follower_new(call, cluster, follow);
    sky_list words = sky_list_new(call);
    SKY_LIST_ADD(&words, "follow", id, lines > 0 ? sky_format(call, "%ld", lines) : "+1",
                 follow ? "yes" : "no");
    sky_process process = {.on_output = follower_take, .context = follower};
    return follower_finish(follower, jobs_command(call, cluster, &words, &process), &process);
}
