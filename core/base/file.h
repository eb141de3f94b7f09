/* File functions for the core alone. */
#ifndef CORE_BASE_FILE_H
#define CORE_BASE_FILE_H

#include <sky/file.h>

/* All of `path` before its last slash; "." if it has none. */
char *parent_folder(sky_call *call, const char *path);

/* Removes a file durably. One that is not there is no failure. */
SKY_MUST_USE sky_status remove_file(sky_call *call, const char *path);

/* Reads a text file as people save it: in UTF-8 or UTF-16, with or without a byte order mark, with
 * any line ends. Gives UTF-8 with plain newlines. A file that does not exist is SKY_IGNORE, and one
 * that cannot be read or is not text SKY_INVALID. */
SKY_MUST_USE sky_status read_text_file(sky_call *call, const char *path, size_t limit, char **text);

#endif
