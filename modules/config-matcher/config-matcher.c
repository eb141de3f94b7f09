/* config-matcher: chooses among a setting's `- pattern: value` entries by the cluster's name. */
#include <sky/module.h>

#include <fnmatch.h>

/* The first entry whose glob matches the name as typed, or NULL. */
static json_t *first_match(const json_t *patterns, const char *name)
{
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(patterns, index, entry) {
        const char *pattern = sky_get_text(entry, "pattern");
        if (pattern != NULL && fnmatch(pattern, name, FNM_NOESCAPE) == 0) {
            return entry;
        }
    }
    return NULL;
}

static sky_status configure(sky_call *call, json_t *input, json_t *output)
{
    json_t *request = json_object_get(input, "request");
    const char *name = NULL;
    json_t *settings = NULL;
    SKY_TRY(sky_unpack(call, "the request", request, "{s:s, s:o}", "cluster", &name, "settings",
                       &settings));

    json_t *chosen = sky_pack(call, "{}");
    const char *key = NULL;
    json_t *setting = NULL;
    json_object_foreach(settings, key, setting) {
        const json_t *patterns = json_object_get(setting, "patterns");
        json_t *winner = patterns != NULL ? first_match(patterns, name) : setting;
        if (winner != NULL) {
            json_object_set(chosen, key, winner);
        }
        if (patterns != NULL) {
            sky_trace(call, "%s for '%s': %s", key, name,
                      winner != NULL ? sky_get_text(winner, "origin") : "no match, so the default");
        }
    }
    json_t *rewritten = sky_keep(call, json_copy(request));
    json_object_set(rewritten, "settings", chosen);
    json_object_set(output, "request", rewritten);
    return SKY_SUCCESS;
}

SKY_MODULE(.name = "config-matcher", .version = MODULE_VERSION,
           .summary = "chooses settings by the cluster's name", .configure = configure);
