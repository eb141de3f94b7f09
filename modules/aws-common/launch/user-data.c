/* Writes one script as it is, and several as a MIME archive. */
#include "aws-common/launch/user-data.h"

#include "aws-common/client/encode.h"

#include <string.h>

#define LARGEST 16384
#define BASE64_LINE 76

static const char *with_interpreter(sky_call *call, const char *script)
{
    bool has_header = sky_starts_with(script, "#!") || sky_starts_with(script, AWS_BOOT_HOOK);
    return has_header ? script : sky_format(call, "#!/bin/bash\n%s", script);
}

static bool is_plain_ascii(const char *text)
{
    while (*text != '\0' && *text != '\r' && (unsigned char)*text < 0x80) {
        text++;
    }
    return *text == '\0';
}

/* cloud-init runs the parts in the order of their file names. */
static void add_part(sky_buffer *archive, size_t number, const char *script)
{
    sky_buffer_format(archive, "Content-Type: text/%s; charset=\"utf-8\"\n",
                      sky_starts_with(script, AWS_BOOT_HOOK) ? "cloud-boothook" : "x-shellscript");
    sky_buffer_format(archive, "Content-Disposition: attachment; filename=\"part-%03zu\"\n",
                      number);
    if (is_plain_ascii(script)) {
        sky_buffer_format(archive, "\n%s\n", script);
        return;
    }
    sky_buffer_add(archive, "Content-Transfer-Encoding: base64\n\n");
    const char *encoded = aws_base64(archive->call, script, strlen(script));
    for (size_t done = 0, size = strlen(encoded); done < size; done += BASE64_LINE) {
        sky_buffer_format(archive, "%.*s\n", BASE64_LINE, encoded + done);
    }
}

static const char *join_parts(sky_call *call, const sky_list *scripts)
{
    /* No script can hold its own hash. */
    const char *boundary = aws_short_hash(call, sky_join(scripts, ""), 32);
    sky_buffer archive = sky_buffer_new(call);

    sky_buffer_format(&archive, "Content-Type: multipart/mixed; boundary=\"%s\"\n", boundary);
    sky_buffer_add(&archive, "MIME-Version: 1.0\n\n");
    for (size_t index = 0; index < scripts->count; index++) {
        sky_buffer_format(&archive, "--%s\n", boundary);
        add_part(&archive, index + 1, with_interpreter(call, scripts->items[index]));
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
    *text = texts.count == 1 ? with_interpreter(call, texts.items[0]) : join_parts(call, &texts);
    if (strlen(*text) > LARGEST) {
        return sky_fail(call, SKY_INVALID, "the boot scripts come to %zu bytes, and AWS takes %d",
                        strlen(*text), LARGEST);
    }
    return SKY_SUCCESS;
}
