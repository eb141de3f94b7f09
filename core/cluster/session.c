/* Calling the session modules: those of the conf file for a launch, and those on record later. */
#include "core/cluster/session.h"

#include "core/cluster/documents.h"

#include <sky/launch.h>

#define LONGEST_GRACE 604800 /* a week */
#define SECONDS_TO_SAVE_AT_START 60

sky_status session_stage(sky_call *call, json_t *request, json_t *offer)
{
    if (sky_get_flag(json_object_get(request, "options"), "staged")) {
        return SKY_SUCCESS;
    }
    return dispatch_optional(
        call, &(struct walk){
                  .operation = OPERATION_STAGE,
                  .input = sky_pack(call, "{s:O, s:O}", "request", request, "offer", offer),
                  .cloud = sky_get_text(offer, "cloud"),
              });
}

sky_status session_record(sky_call *call, struct record *record, bool with_setup)
{
    const struct conf *conf = NULL;
    SKY_TRY(host_conf(call, &conf));
    json_t *session = sky_pack(call, "[]");
    for (const struct conf_line *line = conf->module_lines; line; line = line->next_in_file) {
        if (line->facility != FACILITY_SESSION) {
            continue;
        }
        const sky_module *entry = &host_module(call, line->module)->entry;
        if (entry->resume != NULL || entry->release != NULL || entry->jobs != NULL) {
            json_array_append(session, sky_pack(call, "{s:s, s:O}", "module", line->module,
                                                "arguments", line->arguments));
        }
    }
    bool first_setup = with_setup && !sky_get_flag(record->document, "had_setup");
    if (json_array_size(session) == 0 ||
        (!first_setup && json_equal(session, json_object_get(record->document, "session")))) {
        return SKY_SUCCESS;
    }
    json_object_set(record->document, "had_setup", first_setup ? json_true() : NULL);
    json_object_set(record->document, "session", session);
    return record_save(call, record);
}

static sky_status keep_job(sky_call *call, struct invocation *invocation, void *result)
{
    sky_status status = invoke(call, invocation);
    json_object_set(result, "job", json_object_get(invocation->output, "job"));
    return status;
}

sky_status session_run(sky_call *call, const struct record *record, json_t *request,
                       json_t *resources, json_t *result)
{
    const json_t *offer = json_object_get(record->cluster, "offer");
    return dispatch(call, &(struct walk){
                              .operation = OPERATION_RUN,
                              .input = sky_pack(call, "{s:O, s:O, s:O}", "request", request,
                                                "resources", resources, "cluster", record->cluster),
                              .cloud = sky_get_text(offer, "cloud"),
                              .around = keep_job,
                              .context = result,
                          });
}

sky_status session_resume(sky_call *call, struct record *record, bool booted)
{
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(json_object_get(record->document, "session"), index, entry) {
        sky_status status = journal_invoke_with(call, record, entry, OPERATION_RESUME,
                                                sky_pack(call, "{s:b}", "booted", booted), NULL);
        SKY_TRY(status == SKY_IGNORE ? SKY_SUCCESS : status);
    }
    return SKY_SUCCESS;
}

sky_status sky_read_grace(sky_call *call, const json_t *flags, long *grace)
{
    const char *typed = sky_get_text(flags, "graceful-timeout");
    *grace = sky_get_flag(flags, "graceful") ? SKY_GRACE_UNTIL_SAVED : SKY_GRACE_USUAL;
    if (typed == NULL) {
        return SKY_SUCCESS;
    }
    if (!sky_parse_integer(typed, grace) || *grace < 0 || *grace > LONGEST_GRACE) {
        return sky_fail(call, SKY_INVALID,
                        "--graceful-timeout takes a number of seconds from 0 to %d, not '%s'",
                        LONGEST_GRACE, typed);
    }
    *grace = *grace == 0 ? SKY_GRACE_NONE : *grace;
    return SKY_SUCCESS;
}

/* Puts a question that has the nodes save their writes, and notes on the record what they could
 * not.
 */
static sky_status ask_to_save(sky_call *call, struct record *record, json_t *question,
                              sky_list *unsaved)
{
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(json_object_get(record->document, "session"), index, entry) {
        json_t *answer = NULL;
        sky_status status =
            journal_invoke_with(call, record, entry, OPERATION_JOBS, question, &answer);
        SKY_TRY(sky_check_interrupt(call));
        if (status == SKY_SUCCESS) {
            sky_list_add_all(unsaved,
                             sky_json_texts(call, json_object_get(answer, "unsaved")).items);
        } else if (status != SKY_IGNORE && status != SKY_UNSUPPORTED) {
            sky_list_add(unsaved, sky_copy(call, sky_reason(call)));
        }
    }
    /* A node that is stopped still has what it had. */
    bool all_asked = count_nodes(json_object_get(record->cluster, "nodes"), "stopped") == 0;
    sky_list noted =
        sky_json_texts(call, all_asked ? NULL : json_object_get(record->document, "unsaved"));
    for (index = 0; index < unsaved->count; index++) {
        sky_list_add_once(&noted, unsaved->items[index]);
    }
    if (noted.count > 0) {
        json_object_set(record->document, "unsaved", sky_json_array(&noted));
    } else {
        json_object_del(record->document, "unsaved");
    }
    return SKY_SUCCESS;
}

static void warn_of_unsaved(sky_call *call, const struct record *record, const sky_list *unsaved)
{
    for (size_t index = 0; index < unsaved->count; index++) {
        sky_warn(call, "%s: %s", record->name, unsaved->items[index]);
    }
}

sky_status session_save_rest(sky_call *call, struct record *record)
{
    if (json_object_get(record->document, "unsaved") == NULL) {
        return SKY_SUCCESS;
    }
    sky_list unsaved = sky_list_new(call);
    sky_progress(call, "Saving what the last stop of %s could not", record->name);
    SKY_TRY(ask_to_save(
        call, record,
        sky_pack(call, "{s:s, s:i}", "action", "save", "timeout", SECONDS_TO_SAVE_AT_START),
        &unsaved));
    warn_of_unsaved(call, record, &unsaved);
    return record_save(call, record);
}

sky_status session_wind_down(sky_call *call, struct record *record, const char *reason)
{
    if (record->grace == SKY_GRACE_NONE) {
        return SKY_SUCCESS;
    }
    long seconds = record->grace == SKY_GRACE_USUAL ? SKY_GRACE_SECONDS : record->grace;
    json_t *question = sky_pack(call, "{s:s, s:s, s:I}", "action", "wind_down", "reason", reason,
                                "timeout", (json_int_t)(seconds > 0 ? seconds : 0));
    sky_list unsaved = sky_list_new(call);
    SKY_TRY(ask_to_save(call, record, question, &unsaved));
    if (unsaved.count > 0 && record->grace == SKY_GRACE_UNTIL_SAVED) {
        return sky_fail(call, SKY_ERROR,
                        "%s\n%s stays up, and costs money, since --graceful was given.",
                        sky_join(&unsaved, "\n"), record->name);
    }
    warn_of_unsaved(call, record, &unsaved);
    return SKY_SUCCESS;
}

void session_release(sky_call *call, struct record *record)
{
    if (sky_get_text(record->cluster, "keeper") != NULL) {
        return;
    }
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(json_object_get(record->document, "session"), index, entry) {
        sky_status status =
            journal_invoke_with(call, record, entry, OPERATION_RELEASE,
                                sky_pack(call, "{s:s}", "owner", record->name), NULL);
        if (status != SKY_SUCCESS && status != SKY_IGNORE) {
            sky_warn(call, "%s", sky_reason(call));
        }
    }
}

sky_status sky_release(sky_call *call, const char *keeper)
{
    return dispatch_optional(call,
                             &(struct walk){.operation = OPERATION_RELEASE,
                                            .input = sky_pack(call, "{s:s}", "owner", keeper)});
}

sky_status sky_cluster_jobs(sky_call *call, const char *name, json_t *question, json_t **answer)
{
    struct record *record = NULL;
    SKY_TRY(record_find(call, name, &record));
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(json_object_get(record->document, "session"), index, entry) {
        sky_status status =
            journal_invoke_with(call, record, entry, OPERATION_JOBS, question, answer);
        if (status != SKY_IGNORE) {
            return status;
        }
    }
    return sky_fail(call, SKY_UNSUPPORTED, "no session module keeps jobs on %s", name);
}
