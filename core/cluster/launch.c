/* The course of a launch: plan, ask, get the machines or reuse them, and run the session. */
#include "core/cluster/launch.h"

#include "core/base/interrupt.h"
#include "core/cluster/admit.h"
#include "core/cluster/cluster-ports.h"
#include "core/cluster/lifecycle.h"
#include "core/cluster/provision.h"
#include "core/cluster/request.h"
#include "core/cluster/ssh-config.h"
#include "core/cluster/update.h"

#include <math.h>

#define DEFAULT_PRICE_FACTOR 2

/* For each alternative. Failover would take hours to get through more. */
#define MOST_OFFERS 500

void launch_set_parting_words(sky_call *call, const char *name)
{
    interrupt_set_parting_words(sky_format(
        call, "Leaving at once. %s may still cost money; to delete it: sky-launch down %s", name,
        name));
}

static const char *describe_cost(sky_call *call, const json_t *offer, size_t nodes)
{
    if (isnan(sky_get_number(offer, "price", NAN))) {
        return "unknown";
    }
    const char *each = offer_price(call, offer, 1);
    const char *note = sky_get_text(offer, "price_note");
    return sky_format(call, "%s an hour%s%s", offer_price(call, offer, nodes),
                      nodes > 1 ? sky_format(call, ", %s a node", each) : "",
                      note != NULL ? sky_format(call, " (%s)", note) : "");
}

static const char *describe_failover(sky_call *call, const struct offers *offers, size_t nodes)
{
    const struct offer *dearest = NULL;
    size_t unpriced = 0;
    for (size_t index = 0; index < offers->count; index++) {
        const struct offer *offer = &offers->items[index];
        unpriced += index > 0 && isnan(offer->price);
        if (!isnan(offer->price) && (dearest == NULL || offer->price > dearest->price)) {
            dearest = offer;
        }
    }
    sky_buffer text = sky_buffer_new(call);
    sky_buffer_format(&text, "%zu more offer%s", offers->count - 1, offers->count == 2 ? "" : "s");
    if (dearest != NULL && unpriced < offers->count - 1) {
        sky_buffer_format(&text, ", up to %s an hour", offer_price(call, dearest->document, nodes));
    }
    if (unpriced > 0) {
        sky_buffer_format(&text, "; %zu of unknown price and no larger", unpriced);
    }
    return text.data;
}

static const char *describe_plan(sky_call *call, const struct plan *plan, const json_t *identity)
{
    json_t *best = plan->offers.items[0].document;
    size_t nodes = (size_t)sky_get_number(plan->request, "num_nodes", 1);
    sky_buffer text = sky_buffer_new(call);
    sky_buffer_format(&text, "Cluster   %s\nMachines  %s in %s\nPrice     %s",
                      sky_get_text(plan->request, "cluster"), offer_describe(call, best, nodes),
                      offer_place(call, best), describe_cost(call, best, nodes));
    if (plan->offers.count > 1) {
        sky_buffer_format(&text, "\nFailover  %s", describe_failover(call, &plan->offers, nodes));
    }
    if (sky_get_number(plan->request, "ttl", 0) > 0) {
        sky_buffer_format(&text, "\nLifetime  %s, and then its nodes halt",
                          sky_format_duration(call, sky_get_number(plan->request, "ttl", 0)));
    }
    if (sky_get_text(identity, "summary") != NULL) {
        sky_buffer_format(&text, "\nAs        %s", sky_get_text(identity, "summary"));
    }
    return text.data;
}

/* Whatever can be refused without the network is refused before it is used. */
static sky_status make_plan(sky_call *call, struct plan *plan, bool live)
{
    struct offer_query query = {.limit = MOST_OFFERS, .may_be_empty = live};
    SKY_TRY(offers_find(call, plan->request, query, &plan->offers));
    if (plan->offers.count == 0) { /* the account may have more than can be assumed offline */
        query = (struct offer_query){.live = true, .limit = MOST_OFFERS};
        SKY_TRY(offers_find(call, plan->request, query, &plan->offers));
    }
    SKY_TRY(request_prepare(call, plan->request, plan->offers.items[0].document));
    query = (struct offer_query){.live = live, .limit = MOST_OFFERS};
    SKY_TRY(offers_find(call, plan->request, query, &plan->offers));
    if (offers_may_lack_preferred(call, plan->request, &plan->offers)) {
        SKY_TRY(
            offers_find(call, plan->request, (struct offer_query){.live = live}, &plan->offers));
    }
    const json_t *factor = sky_setting_value(call, "failover.price_factor");
    offers_cap(call, plan->request,
               factor != NULL ? json_number_value(factor) : DEFAULT_PRICE_FACTOR, MOST_OFFERS,
               &plan->offers);
    const char *note = offers_unpaid_note(&plan->offers);
    if (note != NULL) {
        sky_note(call, "%s", note);
    }
    return SKY_SUCCESS;
}

static sky_status launch_new(sky_call *call, struct record *record, struct plan *plan)
{
    double start = sky_clock();
    json_t *identity = NULL;
    SKY_TRY(make_plan(call, plan, true));
    SKY_TRY(provision_identify(call, plan, plan->offers.items[0].document, &identity));
    sky_say(call, "%s", describe_plan(call, plan, identity));
    double asked = sky_clock();
    SKY_TRY(sky_confirm(call, "Launch %s?", record->name));
    if (!sky_get_flag(plan->offers.items[0].document, "confined")) {
        SKY_TRY(ssh_include_offer(call, record->name));
    }
    start += sky_clock() - asked;

    launch_set_parting_words(call, record->name);
    if (record->document != NULL) {
        sky_say(call, "An earlier command left %s unfinished; deleting that first.", record->name);
        SKY_TRY(cluster_tear_down(call, record, NULL));
    }
    SKY_TRY(provision_with_failover(call, plan, record));

    sky_cluster cluster;
    SKY_TRY(sky_cluster_unpack(call, record->cluster, &cluster));
    sky_say(call, "%s is up after %s: %s in %s, %s an hour.", cluster.name,
            sky_format_duration(call, sky_clock() - start),
            offer_describe(call, cluster.offer, cluster.num_nodes),
            offer_place(call, cluster.offer), offer_price(call, cluster.offer, cluster.num_nodes));
    return SKY_SUCCESS;
}

sky_status launch_restart(sky_call *call, struct record *record)
{
    sky_cluster cluster;
    SKY_TRY(sky_cluster_unpack(call, record->cluster, &cluster));
    SKY_TRY(cluster_admit(call, record->cluster, NULL));
    if (!sky_equal(cluster.status, "UP")) {
        SKY_TRY(sky_confirm(call, "Start %s, %s, at %s an hour?", cluster.name,
                            offer_describe(call, cluster.offer, cluster.num_nodes),
                            offer_price(call, cluster.offer, cluster.num_nodes)));
    }
    launch_set_parting_words(call, record->name);
    sky_progress(call, "Starting %s", record->name);
    return cluster_start(call, record);
}

static sky_status reuse(sky_call *call, struct record *record, json_t *request, json_t *resources,
                        bool *changed)
{
    json_t *offer = json_object_get(record->cluster, "offer");
    json_t *ports = json_object_get(resources, "ports");
    json_t *options = json_object_get(request, "options");
    bool was_up = sky_equal(record_status(record), "UP");
    if (was_up && sky_get_flag(options, "fast")) {
        json_object_set(options, "no_setup", json_true());
    }
    SKY_TRY(cluster_admit(call, record->cluster, ports));
    SKY_TRY(was_up ? cluster_renew_access(call, record) : launch_restart(call, record));
    sky_say(call, "Using %s: %s in %s.", record->name,
            offer_describe(call, offer, (size_t)sky_get_number(record->cluster, "num_nodes", 1)),
            offer_place(call, offer));
    json_object_set(record->cluster, "needs_ssh", json_object_get(request, "needs_ssh"));
    SKY_TRY(cluster_update(call, record, changed));
    return cluster_open_ports(call, record, ports);
}

/* Ends with the cluster up, and gives the alternative that it meets. */
static sky_status get_cluster(sky_call *call, struct record *record, struct plan *plan,
                              json_t **resources, bool *changed)
{
    SKY_TRY(record_read(call, record));
    if (record_is_usable(record)) {
        SKY_TRY(cluster_refresh(call, record));
    }
    if (!record_is_usable(record)) {
        SKY_TRY(launch_new(call, record, plan));
        *resources = json_object_get(record->cluster, "resources");
        return SKY_SUCCESS;
    }
    SKY_TRY(request_prepare(call, plan->request, json_object_get(record->cluster, "offer")));
    SKY_TRY(launch_match(call, record, plan->request, resources));
    return reuse(call, record, plan->request, *resources, changed);
}

/* `start` resumes the modules that ran here, whatever the conf file says by then. */
static sky_status record_session(sky_call *call, struct record *record, const struct conf *conf)
{
    json_t *session = sky_pack(call, "[]");
    for (const struct conf_line *line = conf->module_lines; line; line = line->next_in_file) {
        if (line->facility == FACILITY_SESSION && host_module(call, line->module)->entry.resume) {
            json_array_append(session, sky_pack(call, "{s:s, s:O}", "module", line->module,
                                                "arguments", line->arguments));
        }
    }
    if (json_array_size(session) == 0 ||
        json_equal(session, json_object_get(record->document, "session"))) {
        return SKY_SUCCESS;
    }
    json_object_set(record->document, "session", session);
    return record_save(call, record);
}

static sky_status run_session(sky_call *call, const struct record *record, json_t *request,
                              json_t *resources)
{
    json_t *input = sky_pack(call, "{s:O, s:O, s:O}", "request", request, "resources", resources,
                             "cluster", record->cluster);
    const json_t *offer = json_object_get(record->cluster, "offer");
    sky_status status = dispatch(call, &(struct walk){.operation = OPERATION_RUN,
                                                      .input = input,
                                                      .cloud = sky_get_text(offer, "cloud")});
    const json_t *task = json_object_get(request, "task");
    if (status == SKY_IGNORE && (sky_get_text(task, "setup") || sky_get_text(task, "run"))) {
        sky_note(call, "no `session` line of %s runs the task", conf_default_path());
    }
    const char *advice = sky_format(call,
                                    "%s stays up. Log in: sky-launch ssh %s   Stop: sky-launch "
                                    "stop %s   Delete: sky-launch down %s",
                                    record->name, record->name, record->name, record->name);
    if (status != SKY_SUCCESS && status != SKY_IGNORE) {
        return sky_fail(call, status, "%s\n%s", sky_reason(call), advice);
    }
    sky_say(call, "%s", advice);
    return SKY_SUCCESS;
}

static sky_status show_dry_run(sky_call *call, struct record *record, struct plan *plan)
{
    SKY_TRY(record_read(call, record));
    if (record_is_usable(record)) {
        json_t *resources = NULL;
        SKY_TRY(launch_match(call, record, plan->request, &resources));
        sky_print(call, "The cluster %s, which is %s, would be used.\n", record->name,
                  record_status(record));
    } else {
        SKY_TRY(make_plan(call, plan, false));
        sky_print(call, "%s\n", describe_plan(call, plan, NULL));
    }
    sky_say(call, "This was a dry run: nothing was launched.");
    return SKY_SUCCESS;
}

sky_status launch(sky_call *call, json_t *request, struct launch_options options)
{
    const struct conf *conf = NULL;
    SKY_TRY(host_conf(call, &conf));
    SKY_TRY(request_configure(call, request));
    SKY_TRY(request_check_needs(call, request));
    struct record *record = record_new(call, sky_get_text(request, "cluster"));
    struct plan plan = {
        .request = request,
        .identities = sky_pack(call, "{}"),
        .retry_until_up = options.retry_until_up,
    };
    if (options.dry_run) {
        return show_dry_run(call, record, &plan);
    }

    json_t *resources = NULL;
    bool changed = false;
    SKY_TRY(record_lock(call, record, true));
    sky_status status = get_cluster(call, record, &plan, &resources, &changed);
    if (status == SKY_SUCCESS) {
        status = record_session(call, record, conf);
    }
    /* A session may follow logs for days, and `down` must not wait for that. */
    record_unlock(call, record);
    SKY_TRY(status);
    json_t *opened = json_object_get(resources, "ports");
    SKY_TRY(cluster_report_ports(
        call, record, changed ? json_object_get(record->cluster, "ports") : opened, opened));
    return run_session(call, record, request, resources);
}
