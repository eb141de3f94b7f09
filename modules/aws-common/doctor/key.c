/* Whether the KMS key of the disks can be used. EC2 would take any, and the nodes die at boot. */
#include "aws-common/doctor/exam.h"

#include "aws-common/launch/disks.h"

#define TOPIC "KMS key"
#define OTHER_KEY "name an enabled, symmetric key of this region in aws.kms_key_id"

static const struct {
    const char *state;
    const char *commands[2];
} cures[] = {
    {"Disabled", {"enable-key"}},
    {"PendingDeletion", {"cancel-key-deletion", "enable-key"}},
};

static const char *mend_for(const exam *self, const json_t *facts)
{
    sky_call *call = self->call;
    const char *id = sky_get_text(facts, "Arn");
    sky_list commands = sky_list_new(call);
    for (size_t index = 0; id != NULL && index < SKY_COUNT(cures); index++) {
        bool fits = sky_equal(cures[index].state, sky_get_text(facts, "KeyState"));
        for (size_t step = 0; fits && step < 2 && cures[index].commands[step] != NULL; step++) {
            sky_list_add(&commands,
                         sky_format(call, "aws kms %s --region %s --key-id %s",
                                    cures[index].commands[step], self->cluster.client.region,
                                    sky_shell_quote(call, id)));
        }
    }
    return commands.count > 0 ? sky_join(&commands, " && ") : OTHER_KEY;
}

static void judge(exam *self, const char *name, const json_t *facts)
{
    sky_call *call = self->call;
    const char *state = sky_get_text(facts, "KeyState");
    const char *kind = sky_get_text(facts, "KeySpec");

    if (state == NULL) {
        exam_report(self, TOPIC, "unknown", sky_format(call, "KMS gives no state for %s", name),
                    NULL);
    } else if (!sky_equal(state, "Enabled")) {
        exam_report(self, TOPIC, "blocker",
                    sky_format(call, "%s is %s, so the nodes would die at boot", name, state),
                    mend_for(self, facts));
    } else if (kind != NULL && !sky_equal(kind, "SYMMETRIC_DEFAULT")) {
        exam_report(self, TOPIC, "blocker",
                    sky_format(call, "%s is %s, and disks need a symmetric key", name, kind),
                    OTHER_KEY);
    } else if (self->via == AWS_VIA_GROUP &&
               sky_equal(sky_get_text(facts, "KeyManager"), "CUSTOMER")) {
        exam_report(self, TOPIC, "warning",
                    sky_format(call, "%s is enabled, but a group uses it in its own role", name),
                    "see that the key's policy lets AWSServiceRoleForAutoScaling use it");
    } else {
        exam_report(self, TOPIC, "ok", sky_format(call, "%s is enabled", name), NULL);
    }
}

void exam_key(exam *self)
{
    sky_call *call = self->call;
    aws_client client = self->cluster.client;
    const char *key = NULL;

    if (!exam_passed(self, TOPIC, aws_disks_key(&client, &key), OTHER_KEY)) {
        return;
    }
    if (!sky_setting_flag(call, "aws.disk_encrypted", true)) {
        exam_report(self, TOPIC, "ok", "none is asked for, as aws.disk_encrypted is false", NULL);
        return;
    }
    client.optional = true;
    self->plan.disk_key = key;
    if (key == NULL) {
        aws_request *asked = aws_request_new(&client, &aws_ec2, "GetEbsDefaultKmsKeyId", NULL);
        if (aws_send(asked) != SKY_SUCCESS) {
            exam_report(self, TOPIC, "unknown", sky_reason(call), NULL);
            return;
        }
        key = aws_xml_text(asked->reply.xml, "kmsKeyId");
    }
    /* AWS makes its own key when it is first used. */
    if (key == NULL || sky_ends_with(key, "alias/aws/ebs")) {
        exam_report(self, TOPIC, "ok", "AWS's own key encrypts the disks", NULL);
        return;
    }
    const char *name = sky_format(
        call, "%s %s", self->plan.disk_key != NULL ? "the key" : "the account's default key", key);
    aws_request *request =
        aws_request_new(&client, &aws_kms, "DescribeKey", sky_pack(call, "{s:s}", "KeyId", key));
    if (aws_send(request) == SKY_SUCCESS) {
        judge(self, name, json_object_get(request->reply.json, "KeyMetadata"));
    } else if (aws_failed_with(request, "NotFoundException InvalidArnException")) {
        exam_report(self, TOPIC, "blocker",
                    sky_format(call, "%s does not exist in %s", name, client.region), OTHER_KEY);
    } else {
        exam_report(self, TOPIC, "unknown", sky_reason(call), NULL);
    }
}
