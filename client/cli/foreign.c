#include "client/cli/foreign.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

#include "client/cli/npy.h"
#include "client/cli/report.h"

#define TO_NPY(array) "in Python, numpy.save('x.npy', " array ")"
#define FROM_MAT TO_NPY("scipy.io.loadmat(FILE)[NAME].squeeze()")

#define MATLAB "a MATLAB file (" FROM_MAT ")"
#define OCTAVE "an Octave file (load it and save it with -v7; then, " FROM_MAT ")"
#define OCTAVE_TEXT_START "# Created by Octave"
#define PICKLE "a Python pickle (" TO_NPY("pickle.load(open(FILE, 'rb'))") ")"
#define COMPRESSED(name, tool) "compressed with " name " (unpack it with " tool ")"

enum {
    TAR_MAGIC_AT = 257
};

#define START(bytes) bytes, sizeof(bytes) - 1

/* A question mark is any byte. Each start is long enough for raw samples not to have it by chance.
 */
static const struct {
    const char *start;
    size_t bytes;
    const char *description;
} formats[] = {
    {START("MATLAB 5.0"), MATLAB},
    {START("MATLAB 7.3"), "a MATLAB 7.3 file (load it and save it with -v7; then, " FROM_MAT ")"},
    {START("\x89HDF"),
     "an HDF5 file (" TO_NPY("h5py.File(FILE)[NAME]") "; or in MATLAB or Octave, "
                                                      "load it and save it with -v7)"},
    {START("Octave-1-"), OCTAVE},
    {START(OCTAVE_TEXT_START), OCTAVE},
    {START("PK\3\4"),
     "a zip archive, such as .npz (unzip it; or " TO_NPY("numpy.load(FILE)[NAME]") ")"},
    {START("\x1f\x8b\x08\0"), COMPRESSED("gzip", "gunzip")},
    {START("\x1f\x8b\x08\x08"), COMPRESSED("gzip", "gunzip")},
    {START("BZh?1AY&SY"), COMPRESSED("bzip2", "bunzip2")},
    {START("\3757zXZ"), COMPRESSED("xz", "unxz")},
    {START("\x28\xb5\x2f\xfd"), COMPRESSED("zstd", "unzstd")},
    {START("7z\xbc\xaf"), COMPRESSED("7-Zip", "7z x")},
    /* Any object from protocol 4 on; before that an array, a list or a dictionary. */
    {START("\x80?\x95????\0\0\0\0"), PICKLE},
    {START("\x80?cnumpy"), PICKLE},
    {START("\x80?]q\0"), PICKLE},
    {START("\x80?}q\0"), PICKLE},
    {START("cnumpy."), PICKLE},
    {START("]q\0("), PICKLE},
    {START("}q\0X"), PICKLE},
    {START("(?p0\n"), PICKLE},
};

static bool starts_with(const struct file *file, const char *start, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (i == file->size || (start[i] != '?' && (uint8_t)start[i] != file->bytes[i]))
            return false;
    return true;
}

/* Version 4 has no signature, but starts with its first matrix's header and name. */
static bool is_matlab_4(const struct file *file)
{
    enum {
        TYPE,
        ROWS,
        COLUMNS,
        IS_COMPLEX,
        NAME_BYTES,
        WORDS
    };
    enum {
        BIG_ENDIAN_TYPES = 1000,
        LAST_TYPE = 52
    };
    uint32_t header[WORDS];
    if (file->size < sizeof header)
        return false;
    memcpy(header, file->bytes, sizeof header);
    bool is_big = le32toh(header[TYPE]) > LAST_TYPE;
    for (unsigned i = 0; i < WORDS; i++)
        header[i] = is_big ? be32toh(header[i]) : le32toh(header[i]);
    const char *name = (const char *)file->bytes + sizeof header;
    return header[TYPE] - (is_big ? BIG_ENDIAN_TYPES : 0) <= LAST_TYPE && header[ROWS] &&
           header[COLUMNS] && header[IS_COMPLEX] <= 1 && isalpha((uint8_t)*name) &&
           strlen(name) + 1 == header[NAME_BYTES];
}

const char *foreign_format(const struct file *file)
{
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++)
        if (starts_with(file, formats[i].start, formats[i].bytes))
            return formats[i].description;
    if (npy_has_magic(file) && !has_extension(file->path, ".npy"))
        return "a NumPy file (name it .npy)";
    if (file->size > TAR_MAGIC_AT &&
        strncmp((const char *)file->bytes + TAR_MAGIC_AT, "ustar", 5) == 0)
        return "a tar archive (unpack it with tar xf)";
    return is_matlab_4(file) ? MATLAB : NULL;
}

int foreign_refuse(const struct file *start)
{
    const char *description = foreign_format(start);
    return description ? bad_input("%s is %s", start->path, description) : STATUS_OK;
}

bool foreign_is_octave_text(const struct file *start)
{
    return starts_with(start, START(OCTAVE_TEXT_START));
}
