/* One libFuzzer program for all that reads outside text. `--target=NAME` chooses what it feeds. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <sky/text.h>

#include <stdint.h>

#define MOST_COMMANDS 6

/* The input is written to `file`, in a scratch folder that is also HOME. Then `feed` is called,
 * and the commands are run in this process. Each of the three may be absent. */
typedef struct fuzz_target {
    const char *name;
    const char *file;
    const char *commands[MOST_COMMANDS]; /* the arguments of sky-launch, separated by spaces */
    void (*feed)(sky_call *call, const sky_buffer *input);
} fuzz_target;

/* Up to a row without a name. */
extern const fuzz_target fuzz_targets[];

/* main.c: each aborts if it fails. */
void fuzz_write(sky_call *call, const char *path, const sky_buffer *content);
sky_buffer fuzz_seed(sky_call *call, const char *name);
void fuzz_require(bool condition, const char *what);

/* outside.c: forgets all that the last input left, and has AWS answer from `script`, which may be
 * NULL. A script is replies, each after a line of "== ACTION STATUS [HEADER]". A request gets the
 * next of those whose ACTION it mentions, or the last one again. */
void outside_reset(const sky_buffer *script);

/* What libFuzzer calls, and what it offers. */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

#endif
