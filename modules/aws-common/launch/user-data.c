/* Writes one script as it is, and several as a MIME archive. */
#include "aws-common/launch/user-data.h"

#include "aws-common/client/encode.h"
#include "aws-common/launch/user-data-part.h"

#include <string.h>

#define LARGEST 16384
#define BASE64_LINE 76

static const char *with_interpreter(sky_call *call, const char *script)
{
    bool has_header = user_data_type(script) != NULL || sky_starts_with(script, AWS_MIME_PART);
    return has_header ? script : sky_format(call, "#!/bin/bash\n%s", script);
}

/* A part of another declared type is one too, if its body says so. */
static bool is_cloud_config(const char *script)
{
    const char *blank = sky_starts_with(script, AWS_MIME_PART) ? strstr(script, "\n\n") : NULL;
    return sky_starts_with(script, AWS_MIME_PART CLOUD_CONFIG) ||
           sky_equal(user_data_type(blank != NULL ? blank + 2 : script), CLOUD_CONFIG);
}

static void add_part(sky_buffer *archive, const char *name, const char *script)
{
    sky_buffer_format(archive, "Content-Disposition: attachment; filename=\"%s\"\n", name);
    if (sky_starts_with(script, AWS_MIME_PART)) {
        sky_buffer_format(archive, "%s\n", script);
        return;
    }
    sky_buffer_format(archive, AWS_MIME_PART "%s; charset=\"utf-8\"\n", user_data_type(script));
    if (user_data_is_plain(script)) {
        sky_buffer_format(archive, "\n%s\n", script);
        return;
    }
    sky_buffer_add(archive, "Content-Transfer-Encoding: base64\n\n");
    const char *encoded = aws_base64(archive->call, script, strlen(script));
    for (size_t done = 0, size = strlen(encoded); done < size; done += BASE64_LINE) {
        sky_buffer_format(archive, "%.*s\n", BASE64_LINE, encoded + done);
    }
}

/* cloud-init runs the parts in the order of their file names, and a cloud-config's commands under
 * the name "runcmd", which falls between our two stems. */
static const char *join_parts(sky_call *call, const sky_list *scripts)
{
    /* No script can hold its own hash. */
    const char *boundary = aws_short_hash(call, sky_join(scripts, ""), 32);
    const char *stem = "part";
    sky_buffer archive = sky_buffer_new(call);

    sky_buffer_format(&archive, "Content-Type: multipart/mixed; boundary=\"%s\"\n", boundary);
    sky_buffer_add(&archive, "MIME-Version: 1.0\n\n");
    for (size_t index = 0; index < scripts->count; index++) {
        sky_buffer_format(&archive, "--%s\n", boundary);
        add_part(&archive, sky_format(call, "%s-%03zu", stem, index + 1),
                 with_interpreter(call, scripts->items[index]));
        stem = is_cloud_config(scripts->items[index]) ? "then" : stem;
    }
    sky_buffer_format(&archive, "--%s--\n", boundary);
    return archive.data;
}

sky_status aws_user_data(sky_call *call, const json_t *scripts, const char **text)
{
    sky_list texts = sky_json_texts(call, scripts);

    *text = NULL;
    if (texts.count == 0) {
        return SKY_SUCCESS;
    }
    bool alone = texts.count == 1 && !sky_starts_with(texts.items[0], AWS_MIME_PART);
    *text = alone ? with_interpreter(call, texts.items[0]) : join_parts(call, &texts);
    if (strlen(*text) > LARGEST) {
        return sky_fail(call, SKY_INVALID, "the boot scripts come to %zu bytes, and AWS takes %d",
                        strlen(*text), LARGEST);
    }
    return SKY_SUCCESS;
}
