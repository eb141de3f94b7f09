/* Applying changed settings to a live cluster. The record changes last, so that a launch that is
 * killed half way leaves the difference to be found, and applied, again. */
#include "core/cluster/update.h"

static sky_status ask_provider(sky_call *call, struct record *record, bool apply, json_t **output)
{
    return journal_invoke_with(
        call, record, journal_provider(record), OPERATION_UPDATE,
        sky_pack(call, "{s:b, s:O}", "apply", apply, "settings", call->scope.settings), output);
}

static bool differs(const sky_call *call, const struct record *record, const char *key)
{
    const json_t *then = json_object_get(
        json_object_get(json_object_get(record->cluster, "settings"), key), "value");
    return sky_setting_value(call, key) != then && !json_equal(sky_setting_value(call, key), then);
}

static void warn_of_the_rest(sky_call *call, const struct record *record, const sky_list *applied)
{
    const char *prefix =
        sky_format(call, "%s.", sky_get_text(json_object_get(record->cluster, "offer"), "cloud"));
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach(call->scope.settings, key, entry) {
        if (sky_starts_with(key, prefix) && !sky_list_has(applied, key) &&
            differs(call, record, key)) {
            sky_warn(
                call,
                "%s: %s is not what %s was launched with, and what was made then stays as it is",
                sky_get_text(entry, "origin"), key, record->name);
        }
    }
}

static sky_status record_outcome(sky_call *call, struct record *record, const sky_list *keys,
                                 const json_t *output)
{
    json_t *settings = sky_keep(call, json_copy(json_object_get(record->cluster, "settings")));
    for (const char **key = keys->items; *key != NULL; key++) {
        if (json_object_set(settings, *key, json_object_get(call->scope.settings, *key)) != 0) {
            json_object_del(settings, *key);
        }
    }
    sky_keep(call, json_copy(record->cluster)); /* others may have borrowed what is replaced */
    json_object_set(record->cluster, "settings", settings);
    json_object_set(record->cluster, "receipt", json_object_get(output, "receipt"));
    json_object_set(record->cluster, "identity", json_object_get(output, "identity"));
    return record_save(call, record);
}

sky_status cluster_update(sky_call *call, struct record *record, bool *changed)
{
    json_t *plan = NULL;
    json_t *outcome = NULL;
    sky_status status = ask_provider(call, record, false, &plan);
    SKY_TRY(status == SKY_IGNORE ? SKY_SUCCESS : status);
    sky_list keys = sky_json_texts(call, json_object_get(plan, "keys"));
    sky_list changes = sky_json_texts(call, json_object_get(plan, "changes"));
    warn_of_the_rest(call, record, &keys);

    *changed = changes.count > 0;
    if (!*changed) {
        return SKY_SUCCESS;
    }
    sky_say(call, "The settings for %s have changed:\n  %s", record->name,
            sky_join(&changes, "\n  "));
    SKY_TRY(sky_confirm(call, "Apply that to %s?", record->name));
    if (ask_provider(call, record, true, &outcome) != SKY_SUCCESS) {
        return sky_fail(call, SKY_ERROR,
                        "%s\nThe change is not complete; launching on %s again finishes it.",
                        sky_reason(call), record->name);
    }
    return record_outcome(call, record, &keys, outcome);
}
