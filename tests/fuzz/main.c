/* Sets up a scratch home with the modules that were built for fuzzing, and runs one target in it.
 */
#include "tests/fuzz/fuzz.h"

#include "core/base/call.h"
#include "core/cli/cli.h"

#include <sky/process.h>

#include <fcntl.h>
#include <poll.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TARGET_FLAG "--target="
#define SEEDS SOURCE_DIR "/tests/fuzz/seeds/"
#define LARGEST_SEED ((size_t)1 << 20)
#define NO_OFFER 3 /* an exit code that says the input was understood */

static const fuzz_target *target;
static sky_call root = {.root = &root};
static const char *home;
static bool good; /* the inputs must be accepted, or fuzzing from them would stay at the surface */

void fuzz_require(bool condition, const char *what)
{
    if (!condition) {
        __sanitizer_report_error_summary(what);
        abort();
    }
}

void fuzz_write(sky_call *call, const char *path, const sky_buffer *content)
{
    fuzz_require(sky_write_file(call, path, content->data, content->size, 0600) == SKY_SUCCESS,
                 path);
}

sky_buffer fuzz_seed(sky_call *call, const char *name)
{
    sky_buffer content;
    const char *path = sky_format(call, SEEDS "%s", name);
    fuzz_require(sky_read_file(call, path, LARGEST_SEED, &content) == SKY_SUCCESS, path);
    return content;
}

static void run_command(sky_call *call, const char *command)
{
    sky_list words = sky_split(call, sky_format(call, "sky-launch %s", command), " ");
    int code = cli_main((int)words.count, (char **)words.items);
    fuzz_require(code == 0 || code == NO_OFFER || !good,
                 sky_format(call, "`%s` fails on a good seed", command));

    /* The command has taken Ctrl-C over from libFuzzer. */
    struct pollfd interrupt = {sky_interrupt_descriptor(), POLLIN};
    if (poll(&interrupt, 1, 0) > 0) {
        _exit(EXIT_FAILURE);
    }
}

static void remove_home(void)
{
    fuzz_require(sky_remove_tree(&root, home) == SKY_SUCCESS, home);
}

static void make_home(sky_call *call)
{
    const char *scratch = sky_getenv("TMPDIR");
    home = mkdtemp(sky_format(call, "%s/sky-launch-fuzz-XXXXXX", scratch ? scratch : "/tmp"));
    fuzz_require(home != NULL && chdir(home) == 0, "cannot make a scratch folder");
    atexit(remove_home);

    clearenv();
    setenv("HOME", home, 1);
    setenv("SKY_LAUNCH_CONF", "sky-launch.conf", 1);
    setenv("SKY_LAUNCH_MODULE_DIR", MODULEDIR, 1);
    setenv("SKY_LAUNCH_STATE_DIR", "state", 1);
    setenv("SKY_LAUNCH_CATALOG", "vms.csv", 1);
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);

    static const char *const files[][2] = {
        {"sky-launch.conf", "conf/aws"},   {"vms.csv", "catalog/plain"},
        {".aws/config", "ini/keys"},       {"rules.yaml", "rules/none"},
        {"task.yaml", "task/small"},       {"ecs.yaml", "ecs/with-file"},
        {"user-data", "user-data/script"}, {"template.yaml", "template/yaml"},
    };
    for (size_t index = 0; index < SKY_COUNT(files); index++) {
        sky_buffer content = fuzz_seed(call, files[index][1]);
        fuzz_write(call, files[index][0], &content);
    }
}

/* Paths among libFuzzer's arguments must be absolute, since this leaves the current folder. */
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    const char *name = NULL;
    for (int index = 1; index < *count; index++) {
        good |= sky_equal((*arguments)[index], "--good");
        if (sky_starts_with((*arguments)[index], TARGET_FLAG)) {
            name = (*arguments)[index] + strlen(TARGET_FLAG);
        }
    }
    for (target = fuzz_targets; target->name != NULL && !sky_equal(target->name, name); target++) {
    }
    if (target->name == NULL) {
        fputs("usage: fuzz " TARGET_FLAG "NAME [--good] [LIBFUZZER_ARGUMENT...]\n", stderr);
        exit(2);
    }
    make_home(&root);

    /* libFuzzer must know of the modules' counters before it starts. */
    int output = dup(STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    const char *words[] = {"sky-launch", "modules", "list", NULL};
    fuzz_require(cli_main(3, (char **)words) == 0, "the modules do not load");
    dup2(output, STDOUT_FILENO);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SKY_SCRATCH(call, &root);
    sky_buffer input = sky_buffer_new(call);
    sky_buffer_add_bytes(&input, data, size);

    outside_reset(NULL);
    fuzz_require(sky_remove_tree(call, "state") == SKY_SUCCESS, "cannot remove the state");
    if (target->file != NULL) {
        fuzz_write(call, target->file, &input);
    }
    if (target->feed != NULL) {
        target->feed(call, &input);
    }
    for (size_t index = 0; index < MOST_COMMANDS && target->commands[index] != NULL; index++) {
        run_command(call, target->commands[index]);
    }
    return 0;
}
