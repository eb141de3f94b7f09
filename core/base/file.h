/* File functions for the core alone. */
#ifndef CORE_BASE_FILE_H
#define CORE_BASE_FILE_H

#include <sky/file.h>

/* All of `path` before its last slash; "." if it has none. */
char *parent_folder(sky_call *call, const char *path);

/* Removes a file durably. One that is not there is no failure. */
SKY_MUST_USE sky_status remove_file(sky_call *call, const char *path);

#endif
