/* Talking to the user. Data goes to standard output and everything else to standard error; modules
 * never print by themselves. */
#ifndef SKY_OUTPUT_H
#define SKY_OUTPUT_H

#include <sky/json.h>

/* What is going on now. On a terminal it replaces the last such line; elsewhere it is a line of its
 * own, unless it repeats the last. */
void sky_progress(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);

/* A line that stays. */
void sky_say(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);

/* Lines marked "note:" and "warning:". The same text is shown once, however often it is given. */
void sky_note(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);
void sky_warn(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);

/* A line that is shown only under --trace. It must hold no secret. */
void sky_trace(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);

/* Asks a yes-or-no question. Succeeds on yes or under --yes; no is SKY_CANCELLED; with no terminal
 * to ask on it fails with SKY_INVALID and does not wait. */
SKY_MUST_USE sky_status sky_confirm(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);

/* Data. */
void sky_print(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);
void sky_print_bytes(sky_call *call, const void *bytes, size_t size);
void sky_print_json(sky_call *call, const json_t *value);

/* Until `call` ends, all data goes to `take` in place of standard output. */
void sky_capture_output(sky_call *call, void (*take)(void *context, const char *bytes, size_t size),
                        void *context);

/* Whether the user asked for `-o json`. */
bool sky_wants_json(const sky_call *call);

/* Chooses the command's exit code, in place of the one that its status would give. */
void sky_set_exit_code(sky_call *call, int code);

/* A table whose columns fit their cells. `headings` are separated by '|'; one that starts with '>'
 * is aligned right. Cells are added row by row, left to right. */
typedef struct sky_table sky_table;
sky_table *sky_table_new(sky_call *call, const char *headings);
void sky_table_add(sky_table *table, const char *format, ...) SKY_PRINTF(2, 3);
char *sky_table_text(const sky_table *table); /* each row ends in a newline */

/* "$0.526", "$21.96"; "unknown" for NaN. */
char *sky_format_price(sky_call *call, double dollars);

/* "45s", "12m", "3h 5m", "2d 4h". */
char *sky_format_duration(sky_call *call, double seconds);

#endif
