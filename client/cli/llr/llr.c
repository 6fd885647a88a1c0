#include "client/cli/llr/llr.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/foreign.h"
#include "client/cli/npy.h"
#include "client/cli/report.h"
#include "proto/portable.h"

/* Room for headers and comments, and for a file of the wrong length to be told by its count. */
enum {
    SPARE_BYTES = 1 << 20
};

int llr_load(const char *path, uint32_t count, unsigned llr_bytes, file_vetter *vet,
             struct file *file)
{
    size_t limit = (size_t)count * llr_bytes + SPARE_BYTES;
    int status = file_read_vetted(path, limit, vet, file);
    if (status == STATUS_OK && !file->bytes)
        return bad_input("%s holds %" PRIu64 " bytes, but the limit for --coded-bits %u is %zu",
                         path, file->size, count, limit);
    return status;
}

int llr_refuse_count(const char *path, uint64_t found, uint32_t count, const char *remedy)
{
    if (!*remedy && found > count && found % count == 0)
        remedy = " (if these are several HARQ rounds, give each its own file)";
    return bad_input("%s holds %" PRIu64 " LLR%s, but --coded-bits is %u%s", path, found,
                     plural(found), count, remedy);
}

/* Hard bits and unsigned bytes would both decode, as the all-zero block, and pass every CRC. */
static int check_signs(const char *path, uint32_t count, const double *llrs)
{
    uint32_t zeros = 0;
    uint32_t ones = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (llrs[i] < 0)
            return STATUS_OK;
        zeros += llrs[i] == 0;
        ones += llrs[i] == 1;
    }
    if (zeros > 0 && ones > 0 && zeros + ones == count)
        return bad_input("%s holds only 0 and 1, which are bits and not LLRs (write 1 for bit 0 "
                         "and -1 for bit 1)",
                         path);
    if (zeros < count)
        complain("warning: %s holds no negative LLR, so it says that every bit is 0 (were the "
                 "values saved as unsigned?)",
                 path);
    return STATUS_OK;
}

static int refuse_raw_size(const struct file *file, unsigned width, uint32_t count)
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
    return llr_refuse_count(file->path, file->size / width, count, remedy);
}

/* Bare little-endian integers of `width` bytes are an array without its header. */
static int read_raw(const char *path, unsigned width, uint32_t count, double *llrs)
{
    struct file file;
    size_t size = (size_t)count * width;
    int status = file_read_vetted(path, size, foreign_refuse, &file);
    if (status == STATUS_OK && (!file.bytes || file.size != size))
        status = refuse_raw_size(&file, width, count);
    const struct npy array = {.kind = NPY_SIGNED, .number_bytes = width, .data = file.bytes};
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        llrs[i] = npy_number(&array, i);
    free(file.bytes);
    return status;
}

static int read_by_extension(const char *path, uint32_t count, double *llrs)
{
    if (has_extension(path, ".i8"))
        return read_raw(path, sizeof(int8_t), count, llrs);
    if (has_extension(path, ".i16"))
        return read_raw(path, sizeof(int16_t), count, llrs);
    if (has_extension(path, ".npy"))
        return llr_read_npy(path, 1, count, llrs);
    return llr_read_text(path, count, llrs);
}

/* No format has less than a byte an LLR. */
static bool holds_packed_bits(const char *path, uint32_t count)
{
    struct stat info;
    return count > 1 && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           info.st_size == divide_up(count, 8);
}

int llr_read(const char *path, uint32_t count, double *llrs)
{
    if (holds_packed_bits(path, count))
        return bad_input("%s has the size of %u packed bits, as encode writes them, but decode "
                         "needs an LLR for each (such as 1 for bit 0 and -1 for bit 1)",
                         path, count);
    int status = read_by_extension(path, count, llrs);
    return status == STATUS_OK ? check_signs(path, count, llrs) : status;
}

int llr_read_rows(const char *path, unsigned rows, uint32_t count, double *llrs)
{
    int status = llr_read_npy(path, rows, count, llrs);
    return status == STATUS_OK ? check_signs(path, rows * count, llrs) : status;
}
