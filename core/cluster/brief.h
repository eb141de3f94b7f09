/* A record's text without what a listing does not need, which is most of what it costs to parse. */
#ifndef CORE_CLUSTER_BRIEF_H
#define CORE_CLUSTER_BRIEF_H

#include <sky/text.h>

/* Takes out the indentation and empties the journal's steps, in place. Any text will do. */
void record_text_abridge(sky_buffer *text);

#endif
