/* Sends requests, and decides after each attempt whether to try again. */
#include "aws-common/client/request.h"

#include "aws-common/client/errors.h"
#include "aws-common/client/http.h"
#include "aws-common/client/sigv4.h"

#include <sky/output.h>
#include <sky/process.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_REPLY ((size_t)64 << 20)
#define LONGEST_MESSAGE 600
#define ATTEMPT_SECONDS 60
#define OPTIONAL_SECONDS 5
#define LONGEST_PAUSE 20
#define TOLERATED_SKEW 60

typedef struct patience {
    int attempts;
    double first_pause; /* it doubles with each attempt */
} patience;

static const patience for_nothing = {1, 0};
static const patience for_optional = {2, 0.1};
static const patience for_unreachable = {3, 0.2};
static const patience for_fault = {5, 0.2};
static const patience for_throttle = {10, 0.5};
static const patience for_too_new = {10, 0.25};
static const patience for_late_profile = {9, 0.4}; /* 33 to 66 seconds in all */

/* What AWS's clock is ahead of ours, once a refused signature has shown it. */
static time_t clock_skew;

/* One round of attempts, with the keys of that moment. */
typedef struct round_state {
    sky_call *call;
    aws_profile profile;
    aws_credentials credentials;
    int attempt;
    double deadline;
    double pause; /* the longest that a request of this round asks for */
} round_state;

aws_request *aws_request_new(aws_client *client, const aws_service *service, const char *action,
                             json_t *parameters)
{
    aws_request *request = SKY_NEW(client->call, aws_request, 1);
    *request = (aws_request){client, service, action, parameters};
    return request;
}

static sky_status prepare(const round_state *round, const aws_request *request,
                          aws_exchange *exchange)
{
    sky_call *call = round->call;
    const aws_client *client = request->client;
    aws_endpoint endpoint;
    SKY_TRY(aws_endpoint_find(call, &round->profile, request->service, client->region, &endpoint));

    sky_list headers = sky_list_new(call);
    sky_list_add(&headers, sky_format(call, "Host: %s", endpoint.host));
    const char *body =
        aws_encode(call, request->service, request->action, request->parameters, &headers);
    aws_signing signing = {
        .credentials = &round->credentials,
        .region = endpoint.region,
        .service = request->service->name,
        .time = time(NULL) + clock_skew,
        .method = "POST",
        .path = endpoint.path,
        .headers = &headers,
        .body = body,
        .body_size = strlen(body),
    };
    aws_signature *signature = SKY_NEW(call, aws_signature, 1);
    *signature = aws_sign(call, &signing);
    *exchange = (aws_exchange){
        .url = endpoint.url,
        .headers = &signature->headers,
        .body = body,
        .body_size = signing.body_size,
        .ca_bundle = aws_profile_value(&round->profile, "AWS_CA_BUNDLE", "ca_bundle"),
        .timeout = client->optional ? OPTIONAL_SECONDS : ATTEMPT_SECONDS,
        .reply_limit = LARGEST_REPLY,
    };
    return SKY_SUCCESS;
}

/* AWS's message without its long tails. One of them quotes the request, session token and all. */
static const char *fit_to_show(const round_state *round, const char *message)
{
    const char *tails[] = {"\n", " Encoded authorization failure", round->credentials.token};
    size_t length = strnlen(message, LONGEST_MESSAGE);
    for (size_t index = 0; index < SKY_COUNT(tails); index++) {
        const char *tail = tails[index] != NULL ? strstr(message, tails[index]) : NULL;
        if (tail != NULL && (size_t)(tail - message) < length) {
            length = (size_t)(tail - message);
        }
    }
    while (length > 0 && strchr(". ", message[length - 1]) != NULL) {
        length--;
    }
    return sky_copy_bytes(round->call, message, length);
}

static void record_failure(aws_request *request, sky_status status, const char *cause,
                           const char *hint)
{
    request->status = status;
    request->reason = sky_format(
        request->client->call, "%s:%s %s in %s: %s%s%s", request->service->name, request->action,
        status == SKY_DENIED ? "was denied" : "failed", request->client->region, cause,
        hint != NULL ? ". " : "", hint != NULL ? hint : "");
}

static bool correct_clock(const aws_exchange *exchange)
{
    time_t skew = exchange->date - time(NULL);
    if (exchange->date == 0 || labs(skew - clock_skew) <= TOLERATED_SKEW) {
        return false;
    }
    clock_skew = skew;
    return true;
}

static const patience *judge_error(const round_state *round, aws_request *request,
                                   const aws_exchange *exchange)
{
    sky_call *call = round->call;
    request->reply = aws_decode_error(request->client->call, &exchange->reply);
    const char *code = request->reply.code;
    const char *message = fit_to_show(round, request->reply.message);
    const aws_error_class *class = aws_classify(request->action, exchange->status, code, message);

    const char *name = code[0] != '\0' ? code : sky_format(call, "HTTP %ld", exchange->status);
    const char *cause = message[0] != '\0' ? sky_format(call, "%s (%s)", message, name) : name;
    record_failure(request, class->status, cause, class->hint);
    request->client->rule_out = class->rule_out;

    if (aws_code_among(code, request->too_new)) {
        return &for_too_new;
    }
    if (class->retry == AWS_RETRY_LATE) {
        sky_progress(call, "Waiting for EC2 to learn of the instance profile");
        return &for_late_profile;
    }
    if (class->retry == AWS_RETRY_FAULT) {
        request->in_doubt = true;
        return &for_fault;
    }
    if (class->retry == AWS_RETRY_SKEW && correct_clock(exchange)) {
        return &for_fault;
    }
    return class->retry == AWS_RETRY_THROTTLE ? &for_throttle : &for_nothing;
}

/* Records the outcome of an attempt, and returns how long such an outcome is put up with. */
static const patience *judge(const round_state *round, aws_request *request,
                             const aws_exchange *exchange)
{
    sky_call *call = request->client->call;

    request->reply = (aws_reply){.code = "", .message = ""};
    request->client->rule_out = NULL;
    request->in_doubt |= exchange->sendings > (exchange->status != 0 ? 1U : 0U);
    if (exchange->status == 0) {
        record_failure(request, exchange->hopeless ? SKY_ERROR : SKY_UNAVAILABLE, exchange->problem,
                       NULL);
        if (exchange->hopeless) {
            return &for_nothing;
        }
        return exchange->sendings > 0 ? &for_fault : &for_unreachable;
    }
    if (exchange->status / 100 != 2) {
        return judge_error(round, request, exchange);
    }
    request->status = aws_decode_result(call, request->service, request->action, &exchange->reply,
                                        &request->reply);
    if (request->status != SKY_SUCCESS) {
        request->in_doubt = true;
        record_failure(request, SKY_UNAVAILABLE, sky_reason(call), NULL);
        return &for_fault;
    }
    return &for_nothing;
}

/* Between a half and the whole of the doubled pause, so that launchers do not retry in step. */
static double choose_pause(const round_state *round, const patience *allowed)
{
    double jitter = (double)strtol(sky_random_hex(round->call, 2), NULL, 16) / 255;
    return fmin(ldexp(allowed->first_pause, round->attempt - 1), LONGEST_PAUSE) * (1 + jitter) / 2;
}

/* Returns whether the request is to be sent again. */
static bool conclude(round_state *round, aws_request *request, const aws_exchange *exchange)
{
    const patience *allowed = judge(round, request, exchange);
    if (request->client->optional && allowed->attempts > for_optional.attempts) {
        allowed = &for_optional;
    }
    sky_trace(round->call, "aws %s:%s %s attempt %d: %ld %s%s in %.0f ms", request->service->name,
              request->action, request->client->region, round->attempt, exchange->status,
              request->status == SKY_SUCCESS ? "OK" : request->reply.code,
              exchange->status == 0 ? exchange->problem : "", exchange->seconds * 1000);

    double pause = choose_pause(round, allowed);
    if (round->attempt >= allowed->attempts || sky_clock() + pause > round->deadline) {
        return false;
    }
    round->pause = fmax(round->pause, pause);
    return true;
}

/* Sends the requests whose positions are in `waiting`, and leaves there those to send again. */
static sky_status send_round(round_state *round, aws_request *requests, size_t *waiting,
                             size_t *count)
{
    sky_call *call = round->call;
    aws_exchange *exchanges = SKY_NEW(call, aws_exchange, *count);

    SKY_TRY(aws_profile_load(call, &round->profile));
    SKY_TRY(aws_credentials_find(call, &round->profile, &round->credentials));
    for (size_t index = 0; index < *count; index++) {
        SKY_TRY(prepare(round, &requests[waiting[index]], &exchanges[index]));
    }
    sky_status status = aws_http(call, exchanges, *count);

    size_t again = 0;
    for (size_t index = 0; index < *count; index++) {
        aws_request *request = &requests[waiting[index]];
        if (status != SKY_SUCCESS) {
            request->in_doubt |= exchanges[index].sendings > 0;
        } else if (conclude(round, request, &exchanges[index])) {
            waiting[again++] = waiting[index];
        }
    }
    *count = again;
    return status;
}

sky_status aws_send_all(sky_call *call, aws_request *requests, size_t count)
{
    size_t *waiting = SKY_NEW(call, size_t, count);
    for (size_t index = 0; index < count; index++) {
        waiting[index] = index;
    }
    double deadline = sky_clock() + AWS_REQUEST_SECONDS;
    for (int attempt = 1; count > 0; attempt++) {
        SKY_SCRATCH(scratch, call);
        round_state round = {.call = scratch, .attempt = attempt, .deadline = deadline};
        SKY_TRY(send_round(&round, requests, waiting, &count));
        if (count > 0) {
            SKY_TRY(sky_sleep(call, round.pause));
        }
    }
    return SKY_SUCCESS;
}

sky_status aws_send(aws_request *request)
{
    return aws_send_accepting(request, NULL);
}

sky_status aws_send_accepting(aws_request *request, const char *codes)
{
    sky_call *call = request->client->call;
    sky_status status = aws_send_all(call, request, 1);
    if (status != SKY_SUCCESS) {
        request->reply = (aws_reply){.code = "", .message = ""};
        request->client->rule_out = NULL;
        return status;
    }
    if (request->status == SKY_SUCCESS || aws_failed_with(request, codes)) {
        return SKY_SUCCESS;
    }
    return sky_fail(call, request->status, "%s", request->reason);
}

bool aws_failed_with(const aws_request *request, const char *codes)
{
    return aws_code_among(request->reply.code, codes);
}
