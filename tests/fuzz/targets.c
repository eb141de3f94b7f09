/* What is fuzzed. Each target has its seeds in seeds/NAME. */
#include "tests/fuzz/fuzz.h"

#include "aws-common/client/request.h"
#include "aws-trial/redact.h"

#include <sky/file.h>
#include <sky/network.h>

#include <endian.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define RECORD "state/clusters/dev.json"
#define CACHE_SUM_OFFSET (sizeof "sky-launch AWS catalog\n" + sizeof(uint32_t))

static void script_aws(sky_call *call, const char *seed)
{
    sky_buffer *script = SKY_NEW(call, sky_buffer, 1);
    *script = fuzz_seed(call, seed);
    outside_reset(script);
}

static void answer_for_cluster(sky_call *call, const sky_buffer *input)
{
    (void)input;
    script_aws(call, "conversation/cluster");
}

static void answer_for_keys(sky_call *call, const sky_buffer *input)
{
    (void)input;
    script_aws(call, "keys/role");
}

static void feed_keys(sky_call *call, const sky_buffer *input)
{
    sky_buffer profiles = fuzz_seed(call, "ini/bad-container-role");
    fuzz_write(call, ".aws/config", &profiles);
    setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://localhost/container", 1);
    outside_reset(input);
}

static void feed_conversation(sky_call *call, const sky_buffer *input)
{
    sky_buffer record = fuzz_seed(call, "record/ec2");
    fuzz_write(call, RECORD, &record);
    outside_reset(input);
}

/* One request in each protocol. */
static void feed_reply(sky_call *call, const sky_buffer *input)
{
    aws_client client = {call, "us-east-1"};
    aws_request *requests[] = {
        aws_request_new(&client, &aws_ec2, "DescribeInstances", NULL),
        aws_request_new(&client, &aws_cloudformation, "DescribeStacks", NULL),
        aws_request_new(&client, &aws_ecs, "DescribeClusters", NULL),
        aws_rest_new(&client, &aws_efs, "DescribeMountTargets", "GET", "/"),
        aws_rest_new(&client, &aws_s3, "GetBucketTagging", "GET", "/"),
    };
    for (size_t index = 0; index < SKY_COUNT(requests); index++) {
        aws_request *request = requests[index];
        outside_reset(input);
        if (aws_send(request) == SKY_SUCCESS) {
            fuzz_require(request->reply.xml != NULL || request->reply.json != NULL,
                         "a reply with no document passes for a success");
        } else {
            fuzz_require(strstr(request->reason, request->action) != NULL &&
                             strpbrk(request->reason, "\n\033") == NULL,
                         "a reason is not one plain line that names its action");
        }
    }
}

/* The checksum is put right, or no change would get past it. */
static void feed_cache(sky_call *call, const sky_buffer *input)
{
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t done = CACHE_SUM_OFFSET + sizeof sum; done < input->size; done += sizeof sum) {
        uint64_t word = 0;
        size_t left = input->size - done;
        memcpy(&word, input->data + done, left < sizeof word ? left : sizeof word);
        sum = (sum ^ le64toh(word)) * 0x100000001b3;
        sum = sum << 29 | sum >> 35;
    }
    sum = htole64(sum);
    if (input->size >= CACHE_SUM_OFFSET + sizeof sum) {
        memcpy(input->data + CACHE_SUM_OFFSET, &sum, sizeof sum);
    }
    fuzz_write(call, sky_cache_path(call, "aws-catalog"), input);
    unsetenv("SKY_LAUNCH_CATALOG");
}

static void feed_ignore_file(sky_call *call, const sky_buffer *input)
{
    static const char *const names[] = {"a.py", "b c", "data/x.bin", "data/deep/a.py", "[x]"};
    sky_list files = sky_list_new(call);
    for (size_t index = 0; index < SKY_COUNT(names); index++) {
        fuzz_write(call, sky_format(call, "tree/%s", names[index]), input);
    }
    fuzz_write(call, "tree/data/.gitignore", input);
    if (sky_list_files(call, "tree", &files, NULL) == SKY_SUCCESS) {
        fuzz_require(files.count <= SKY_COUNT(names) + 2, "a file is listed twice");
    }
}

static void feed_ranges(sky_call *call, const sky_buffer *input)
{
    sky_list texts = sky_split(call, input->data, "\n");
    sky_list merged = sky_cidr_merge(&texts);
    for (size_t index = 0; index < texts.count; index++) {
        sky_cidr range;
        size_t holders = 0;
        if (!sky_cidr_parse(texts.items[index], &range)) {
            continue;
        }
        for (size_t other = 0; other < merged.count; other++) {
            sky_cidr outer;
            holders +=
                sky_cidr_parse(merged.items[other], &outer) && sky_cidr_contains(outer, range);
        }
        fuzz_require(holders == 1, "a range is not in exactly one of the merged ones");
    }
}

/* These stay in a report, whatever digits they have. */
static void blank_resource_ids(char *text)
{
    static const char pattern[] = "[a-z]-[0-9a-f]{17}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    regex_t id;
    regmatch_t found;
    fuzz_require(regcomp(&id, pattern, REG_EXTENDED) == 0, "a bad pattern");
    for (; regexec(&id, text, 1, &found, 0) == 0; text += found.rm_eo) {
        memset(text + found.rm_so, '_', (size_t)(found.rm_eo - found.rm_so));
    }
    regfree(&id);
}

static void feed_redaction(sky_call *call, const sky_buffer *input)
{
    static const char pattern[] = "[0-9]{12}|[0-9](\\.[0-9]+){3}|(ip|ec2)(-[0-9]+){4}|"
                                  "A[KS]IA[A-Z0-9]{16}|/home/[a-z]|\033";
    char *result =
        sky_copy(call, redact(call, input->data, sky_pack(call, "{s:s}", "ada", "<user>")));
    blank_resource_ids(result);
    regex_t private;
    fuzz_require(regcomp(&private, pattern, REG_EXTENDED | REG_NOSUB) == 0, "a bad pattern");
    bool found = regexec(&private, result, 0, NULL, 0) == 0;
    regfree(&private);
    fuzz_require(!found && sky_is_utf8(result), "a redacted text is not fit for a report");
}

/* clang-format off */
const fuzz_target fuzz_targets[] = {
    {"batch", "batch.yaml", {"batch create --dryrun batch.yaml", "batch render batch.yaml"}},
    {"cache", NULL, {"offers", "offers --gpus T4 --use-spot", "show-gpus --all"}, feed_cache},
    {"catalog", "vms.csv", {"offers --gpus T4 --use-spot", "show-gpus --all", "catalog import vms.csv"}},
    {"conf", "sky-launch.conf", {"modules list", "launch --dryrun task.yaml"}},
    {"conversation", NULL, {"status -r", "ports check dev", "gc --region us-east-1", "down -y dev"}, feed_conversation},
    {"ecs", "ecs.yaml", {"ecs apply --dryrun ecs.yaml"}},
    {"env-file", "env", {"launch --dryrun --env-file env task.yaml"}},
    {"hosts", ".sky/ssh_node_pools.yaml", {"offers --infra ssh", "show-gpus --infra ssh"}},
    {"ignore", "tree/.gitignore", {NULL}, feed_ignore_file},
    {"ini", ".aws/config", {"check"}, answer_for_keys},
    {"keys", NULL, {"check"}, feed_keys},
    {"parameters", "parameters.json", {"stack create --dryrun template.yaml --parameters parameters.json"}},
    {"pool", "task.yaml", {"pool create --dryrun work task.yaml"}},
    {"ranges", NULL, {NULL}, feed_ranges},
    {"record", RECORD, {"status", "status -o json", "cost-report", "status -r", "down -y dev"}, answer_for_cluster},
    {"redaction", NULL, {NULL}, feed_redaction},
    {"reply", NULL, {NULL}, feed_reply},
    {"rules", "rules.yaml", {"launch --dryrun -c test-1 task.yaml"}},
    {"settings", ".sky.yaml", {"config check", "config explain -c dev", "launch --dryrun -c dev task.yaml"}},
    {"stack", "stack.yaml", {"stack render stack.yaml", "stack create --dryrun stack.yaml"}},
    {"task", "task.yaml", {"launch --dryrun task.yaml"}},
    {"template", "template.yaml", {"stack render template.yaml", "stack create --dryrun template.yaml"}},
    {"user-data", "user-data", {"ecs apply --dryrun ecs.yaml"}},
    {0},
};
/* clang-format on */
