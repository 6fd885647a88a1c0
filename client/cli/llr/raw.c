/* LLRs as bare integers: int8, or little-endian int16. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/foreign.h"
#include "client/cli/llr/llr.h"
#include "client/cli/report.h"

static int refuse_size(const struct file *file, unsigned width, uint32_t count)
{
    const char *remedy = "";
    if (width == 2 && file->size == count)
        remedy = " (if these are 8-bit, name the file .i8)";
    else if (width == 1 && file->size == 2 * (uint64_t)count)
        remedy = " (if these are 16-bit, name the file .i16)";

    if (file->size % width != 0)
        return bad_input("%s holds %" PRIu64
                         " bytes, an odd number, but must hold %u 16-bit LLRs%s",
                         file->path, file->size, count, remedy);
    llr_complain_of_count(file->path, file->size / width, count, remedy);
    return STATUS_BAD_INPUT;
}

int llr_read_raw(const char *path, unsigned width, uint32_t count, double *llrs)
{
    struct file file;
    size_t size = (size_t)count * width;
    int status = file_read_vetted(path, size, foreign_refuse, &file);
    if (status == STATUS_OK && (!file.bytes || file.size != size))
        status = refuse_size(&file, width, count);
    for (size_t i = 0; status == STATUS_OK && i < count; i++) {
        const uint8_t *bytes = file.bytes + i * width;
        llrs[i] = width == 1 ? (int8_t)bytes[0] : (int16_t)(bytes[0] | bytes[1] << 8);
    }
    free(file.bytes);
    return status;
}
