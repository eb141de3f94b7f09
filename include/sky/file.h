/* Files, and the folders in which sky-launch keeps its own. */
#ifndef SKY_FILE_H
#define SKY_FILE_H

#include <sky/text.h>

#include <sys/types.h>

/* Declares a descriptor that is closed, unless negative, at the end of the enclosing block. */
#define SKY_AUTO_CLOSE __attribute__((cleanup(sky_close)))
void sky_close(int *descriptor);

/* Reads a whole file of at most `limit` bytes. A file that does not exist gives SKY_IGNORE, with a
 * reason for callers to whom that is a failure. */
SKY_MUST_USE sky_status sky_read_file(sky_call *call, const char *path, size_t limit,
                                      sky_buffer *content);

/* Reads a text file as people save it: in UTF-8 or UTF-16, with or without a byte order mark, with
 * any line ends. Gives UTF-8 with plain newlines. A file that does not exist is SKY_IGNORE, and one
 * that cannot be read or is not text SKY_INVALID. */
SKY_MUST_USE sky_status sky_read_text_file(sky_call *call, const char *path, size_t limit,
                                           char **text);

/* Replaces a file atomically and durably, making its folders if need be. */
SKY_MUST_USE sky_status sky_write_file(sky_call *call, const char *path, const void *bytes,
                                       size_t size, mode_t mode);

/* Makes a folder and its parents, each for the user alone. */
SKY_MUST_USE sky_status sky_make_folder(sky_call *call, const char *path);

/* Removes a tree, read-only folders too, without following links or entering other mounts. */
SKY_MUST_USE sky_status sky_remove_tree(sky_call *call, const char *path);

/* Takes a lock that lasts until the call ends. Without `wait`, SKY_IGNORE means that it is held.
 * The file exists only meanwhile. */
SKY_MUST_USE sky_status sky_lock_file(sky_call *call, const char *path, bool wait);

/* Walks a folder as its .skyignore says, or else as git would. `paths` gets all that is not
 * ignored, sorted, with .git and with a slash after each folder; `ignored` gets the topmost paths
 * that are. Paths are relative to `folder`, and links are not followed. Where git ignores all of
 * the folder, the rules that hide it whole are passed over; for one that `is_code`, no others are.
 */
SKY_MUST_USE sky_status sky_list_tree(sky_call *call, const char *folder, bool is_code,
                                      sky_list *paths, sky_list *ignored);

/* The same for a folder of data, but `files` gets neither folders nor .git. Each list may be NULL.
 */
SKY_MUST_USE sky_status sky_list_files(sky_call *call, const char *folder, sky_list *files,
                                       sky_list *ignored);

/* Fails with SKY_DENIED unless the file is as safe to run as a module's must be: it is there, and
 * no other user can change it. */
SKY_MUST_USE sky_status sky_check_trusted(sky_call *call, const char *path);

/* An absolute form of `path`, with a leading ~ expanded. The file need not exist. */
char *sky_absolute_path(sky_call *call, const char *path);

/* The absolute path of `name` in the state folder, whose loss loses clusters, or in the cache
 * folder, whose loss costs only time. Nothing is created. */
char *sky_state_path(sky_call *call, const char *name);
char *sky_cache_path(sky_call *call, const char *name);

const char *sky_home(sky_call *call);
const char *sky_login_name(sky_call *call);

#endif
