/* The conf file against the real libpam: both read the same generated stacks, and must call the
 * same lines in the same order and reach the same verdict. SEED and STACKS vary the run. */
#include "tests/unit/unit.h"

#include "core/host/stack.h"

#include <security/pam_appl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEEPEST 3

/* Each of our statuses stands for a PAM code without a meaning of its own to the dispatcher, but
 * for the four that have the same meaning in both. */
static const struct {
    const char *name;
    int code;
} pam_statuses[STATUS_COUNT] = {
    [SKY_SUCCESS] = {"success", PAM_SUCCESS},
    [SKY_IGNORE] = {"ignore", PAM_IGNORE},
    [SKY_NO_CAPACITY] = {"maxtries", PAM_MAXTRIES},
    [SKY_QUOTA] = {"cred_insufficient", PAM_CRED_INSUFFICIENT},
    [SKY_DENIED] = {"perm_denied", PAM_PERM_DENIED},
    [SKY_INVALID] = {"user_unknown", PAM_USER_UNKNOWN},
    [SKY_UNAVAILABLE] = {"authinfo_unavail", PAM_AUTHINFO_UNAVAIL},
    [SKY_UNSUPPORTED] = {"acct_expired", PAM_ACCT_EXPIRED},
    [SKY_CANCELLED] = {"cred_expired", PAM_CRED_EXPIRED},
    [SKY_ERROR] = {"system_err", PAM_SYSTEM_ERR},
    [SKY_MODULE_UNKNOWN] = {"module_unknown", PAM_MODULE_UNKNOWN},
};

struct generator {
    sky_call *call;
    uint64_t state;
    int files;
    int lines;
};

/* One file, in both languages. */
struct twin {
    sky_buffer ours;
    sky_buffer pams;
};

static unsigned pick(struct generator *generator, unsigned count)
{
    generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(generator->state >> 33) % count;
}

static const char *pick_text(struct generator *generator, const char *choices)
{
    sky_list texts = sky_split(generator->call, choices, "|");
    return texts.items[pick(generator, (unsigned)texts.count)];
}

static void add(struct twin *file, const char *ours, const char *pams)
{
    sky_buffer_add(&file->ours, ours);
    sky_buffer_add(&file->pams, pams != NULL ? pams : ours);
}

static void add_gap(struct generator *generator, struct twin *file)
{
    add(file, pick_text(generator, " | | | | |\t|   | \\\n| \\\n\n  # between\n\t|\\\n"), NULL);
}

static sky_status pick_status(struct generator *generator)
{
    unsigned kind = pick(generator, 10);
    return kind < 4 ? SKY_SUCCESS
                    : (sky_status)(kind < 6 ? SKY_IGNORE : pick(generator, STATUS_COUNT));
}

static void add_control(struct generator *generator, struct twin *file)
{
    if (pick(generator, 2) == 0) {
        const char *word = pick_text(generator, "required|requisite|sufficient|optional|provider|"
                                                "REQUIRED|Sufficient");
        add(file, word,
            sky_equal(word, "provider") ? "[success=done ignore=ignore default=die]" : NULL);
        return;
    }
    add(file, pick_text(generator, "[|[|[ "), NULL);
    for (unsigned pairs = 1 + pick(generator, 4); pairs > 0; pairs--) {
        sky_status status = pick_status(generator);
        bool is_default = pick(generator, 4) == 0;
        add(file, is_default ? "default" : sky_status_name(status),
            is_default ? "default" : pam_statuses[status].name);
        add(file, pick_text(generator, "=|=|=| = "), NULL);
        add(file, pick_text(generator, "ok|ok|done|bad|die|ignore|ignore|reset|1|1|2|3"), NULL);
        add(file, pairs > 1 ? " " : "]", NULL);
    }
}

static const char *generate_file(struct generator *generator, int depth);

static void add_line(struct generator *generator, struct twin *file, int depth)
{
    sky_call *call = generator->call;
    unsigned kind = pick(generator, 16);
    add(file, pick_text(generator, " | | |\n|# a comment \\\n|\t"), NULL);
    add(file, pick(generator, 8) == 0 ? "-" : "", NULL);
    add(file, kind == 0 ? "session" : "admit", kind == 0 ? "session" : "account");
    add_gap(generator, file);

    if (kind >= 12 && depth < DEEPEST) {
        const char *inner = generate_file(generator, depth + 1);
        add(file, kind == 12 ? "include" : "substack", NULL);
        add_gap(generator, file);
        add(file, inner, sky_absolute_path(call, sky_format(call, "pam/%s", inner)));
    } else {
        add_control(generator, file);
        add_gap(generator, file);
        add(file, kind == 1 ? "/missing.so" : PAM_MODULE, NULL);
        add_gap(generator, file);
        int name = generator->lines++;
        add(file, sky_format(call, pick(generator, 4) ? "line%d" : "[line %d [x\\]]", name), NULL);
        sky_status status = pick_status(generator);
        add(file, sky_format(call, " %d", status),
            sky_format(call, " %d", pam_statuses[status].code));
    }
    add(file, pick_text(generator, "\n|\n|  # why\n"), NULL);
}

static void write_quickly(const char *path, const sky_buffer *content)
{
    FILE *file = fopen(path, "w");
    if (file == NULL || fputs(content->data, file) == EOF || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

static const char *generate_file(struct generator *generator, int depth)
{
    sky_call *call = generator->call;
    const char *name = sky_format(call, "file%d", generator->files++);
    struct twin file = {sky_buffer_new(call), sky_buffer_new(call)};
    for (unsigned lines = pick(generator, depth == 0 ? 8 : 4); lines > 0; lines--) {
        add_line(generator, &file, depth);
    }
    write_quickly(sky_format(call, "ours/%s", name), &file.ours);
    write_quickly(sky_format(call, "pam/%s", name), &file.pams);
    return name;
}

static int hear(int count, const struct pam_message **messages, struct pam_response **responses,
                void *calls)
{
    sky_buffer_format(calls, "%s, ", messages[0]->msg);
    *responses = calloc((size_t)count, sizeof **responses);
    return PAM_SUCCESS;
}

static const char *ask_pam(sky_call *call, const char *name)
{
    sky_buffer calls = sky_buffer_new(call);
    struct pam_conv conversation = {hear, &calls};
    pam_handle_t *handle = NULL;
    int code =
        pam_start_confdir(name, "user", &conversation, sky_absolute_path(call, "pam"), &handle);
    if (code != PAM_SUCCESS) {
        return "libpam did not start";
    }
    code = pam_acct_mgmt(handle, 0);
    pam_end(handle, code);
    return sky_format(call, "%scode %d", calls.data, code);
}

static sky_status answer(const struct conf_line *line, void *context)
{
    sky_buffer *calls = context;
    sky_list arguments = sky_json_texts(calls->call, line->arguments);
    long status = 0;
    if (!sky_equal(line->module, PAM_MODULE) || !sky_parse_integer(arguments.items[1], &status)) {
        return SKY_MODULE_UNKNOWN;
    }
    sky_buffer_format(calls, "%s, ", arguments.items[0]);
    return (sky_status)status;
}

static const char *ask_ours(sky_call *call, const char *name, size_t *verdicts)
{
    struct conf conf;
    if (conf_read(call, sky_format(call, "ours/%s", name), &conf) != SKY_SUCCESS) {
        return sky_reason(call);
    }
    sky_buffer calls = sky_buffer_new(call);
    sky_status status = stack_walk(conf.stacks[FACILITY_ADMIT], answer, &calls).status;
    verdicts[status]++;
    return sky_format(call, "%scode %d", calls.data, pam_statuses[status].code);
}

static void generated_stacks_agree_with_libpam(sky_call *call)
{
    long seed = 1;
    long stacks = 0;
    sky_parse_integer(sky_getenv("SEED"), &seed);
    if (!sky_parse_integer(sky_getenv("STACKS"), &stacks)) {
        stacks = 5000;
    }
    ASSERT_SUCCESS(call, sky_make_folder(call, "ours"));
    unit_file(call, "pam/other", ""); /* what libpam falls back on for an empty stack */
    size_t verdicts[STATUS_COUNT] = {0};

    for (long stack = 0; stack < stacks; stack++) {
        SKY_SCRATCH(scratch, call);
        struct generator generator = {scratch, (uint64_t)seed * 1000003 + (uint64_t)stack};
        pick(&generator, 1);
        const char *name = generate_file(&generator, 0);
        if (!ASSERT_TEXT(ask_ours(scratch, name, verdicts), ask_pam(scratch, name))) {
            sky_buffer content;
            ASSERT_SUCCESS(call, sky_read_file(scratch, "ours/file0", 1 << 20, &content));
            fprintf(stderr, "stack %ld of seed %ld:\n%s", stack, seed, content.data);
            return;
        }
    }
    for (size_t status = 0; status < STATUS_COUNT; status++) {
        CU_ASSERT(verdicts[status] > 0);
    }
}

const unit_test unit_tests[] = {
    UNIT_TEST(generated_stacks_agree_with_libpam),
    {0},
};
