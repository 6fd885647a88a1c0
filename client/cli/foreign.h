/* Files that other programs keep arrays in, and that phyctl does not read. They are known by their
 * first bytes, whatever their names. */
#ifndef CLIENT_CLI_FOREIGN_H
#define CLIENT_CLI_FOREIGN_H

#include "client/cli/file.h"

/* Words that name the format and the way to convert it; NULL for any other file. */
const char *foreign_format(const struct file *file);

/* A file_vetter that complains in those words. It also refuses a NumPy file that is not named .npy.
 */
int foreign_refuse(const struct file *start);

/* One of those, whose headers are comments to a reader of plain numbers. */
bool foreign_is_octave_text(const struct file *start);

#endif
