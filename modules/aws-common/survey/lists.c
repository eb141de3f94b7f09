/* Fetches the next page of every unfinished list, round by round. */
#include "aws-common/survey/lists.h"

#define MOST_PAGES 10000

typedef struct reading {
    aws_paged_list *list;
    aws_xml **end;
} reading;

/* Returns whether another page follows. */
static bool take_page(reading *self, const aws_request *request)
{
    aws_paged_list *list = self->list;
    if (request->status != SKY_SUCCESS) {
        list->problem = request->reason;
        return false;
    }
    *self->end = aws_xml_items(request->reply.xml, list->set);
    while (*self->end != NULL) {
        self->end = &(*self->end)->next;
    }
    const char *parameter = list->service == &aws_iam ? "Marker" : "NextToken";
    const char *token =
        aws_xml_text(request->reply.xml, list->service == &aws_ec2 ? "nextToken" : parameter);
    sky_set_text(list->parameters, parameter, token);
    return token != NULL;
}

sky_status aws_paged_lists_fetch(sky_call *call, aws_paged_list *lists, size_t count)
{
    reading *open = SKY_NEW(call, reading, count);
    for (size_t index = 0; index < count; index++) {
        open[index] = (reading){&lists[index], &lists[index].items};
    }
    for (size_t page = 0; count > 0 && page < MOST_PAGES; page++) {
        aws_request *requests = SKY_NEW(call, aws_request, count);
        for (size_t index = 0; index < count; index++) {
            aws_paged_list *list = open[index].list;
            requests[index] =
                *aws_request_new(&list->client, list->service, list->action, list->parameters);
        }
        SKY_TRY(aws_send_all(call, requests, count));
        size_t left = 0;
        for (size_t index = 0; index < count; index++) {
            if (take_page(&open[index], &requests[index])) {
                open[left++] = open[index];
            }
        }
        count = left;
    }
    for (size_t index = 0; index < count; index++) {
        aws_paged_list *list = open[index].list;
        list->problem = sky_format(call, "%s:%s in %s gives pages without end", list->service->name,
                                   list->action, list->client.region);
    }
    return SKY_SUCCESS;
}
