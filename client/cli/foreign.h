/* Files that other programs keep arrays in, and that phyctl does not read. They are known by their
 * first bytes, whatever their names. */
#ifndef CLIENT_CLI_FOREIGN_H
#define CLIENT_CLI_FOREIGN_H

#include "client/cli/file.h"

/* A file_vetter, whose complaint names the format and the way to convert it. It also refuses a
 * NumPy file that is not named .npy. */
int foreign_refuse(const struct file *start);

/* One of those, whose headers are comments to a reader of plain numbers. */
bool foreign_is_octave_text(const struct file *start);

#endif
