/* Waiting, and child processes. Every wait here ends early with SKY_CANCELLED on Ctrl-C. */
#ifndef SKY_PROCESS_H
#define SKY_PROCESS_H

#include <sky/text.h>

/* Seconds on a clock that never goes back. */
double sky_clock(void);

/* SKY_CANCELLED, with its reason, once the user has interrupted; else SKY_SUCCESS. While the host
 * undoes an interrupted step this succeeds again, so clean-up code needs no special case. */
SKY_MUST_USE sky_status sky_check_interrupt(sky_call *call);

/* Calls `undo` so that its waits go on even if the user has interrupted. The call's reason stays.
 */
void sky_undo(sky_call *call, void (*undo)(void *context), void *context);

/* A descriptor that is readable while sky_check_interrupt fails. Poll it; never read it. */
int sky_interrupt_descriptor(void);

SKY_MUST_USE sky_status sky_sleep(sky_call *call, double seconds);

/* One child. Fill in the first group of members and leave the rest zero. */
typedef struct sky_process {
    const char *const *argv; /* argv[0] is looked up on the PATH; no shell is involved */
    const char *input;       /* its standard input; NULL gives none */
    size_t input_size;
    double timeout;   /* seconds after which it is ended; 0 for no limit */
    bool interactive; /* it shares our standard input and error, so that it can prompt */
    /* When set, receives standard output as it arrives, in place of `output`. */
    void (*on_output)(void *context, const char *bytes, size_t size);
    void *context;
    size_t output_limit; /* if not 0, `output` holds this much, and more ends the child */

    int exit_code; /* 128 plus the number of a signal that ended it */
    bool timed_out;
    sky_buffer output; /* the first 16 MiB */
    sky_buffer errors; /* the first 64 KiB */

    void *reserved[4];
} sky_process;

/* Runs the processes side by side until all have ended. An exit code is no failure: this fails
 * only when a program cannot be started (SKY_UNAVAILABLE if it is not installed) or on Ctrl-C, and
 * then ends the others. One without `argv` is passed over, and has the exit code 0. */
SKY_MUST_USE sky_status sky_run(sky_call *call, sky_process *processes, size_t count);

/* Why a process that has ended failed: the end of its standard error, or else its exit code. */
const char *sky_process_problem(sky_call *call, const sky_process *process);

/* Starts sky-launch with these arguments, up to a NULL, in a session of its own that outlives this
 * command and its terminal. All its output is appended to the file `log`. */
SKY_MUST_USE sky_status sky_start_detached(sky_call *call, const char *const *words,
                                           const char *log);

/* Whether `program` is on the PATH. */
bool sky_have_program(sky_call *call, const char *program);

#endif
