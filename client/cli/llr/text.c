/* LLRs as decimal text, read row by row. The count must come out exactly, which is what makes it
 * safe to take any mix of separators and to pass over headings: lines that start with a word,
 * before the first LLR. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/foreign.h"
#include "client/cli/llr/llr.h"
#include "client/cli/report.h"

#define SEPARATORS " \t\f\v,;\"[]"
#define COMMENTS "#%"

enum {
    MAX_BYTES_PER_LLR = 64,
    MAX_QUOTED = 40,
};

struct reader {
    const char *path;
    uint32_t count;
    uint64_t found;
    uint64_t lines_with_llrs;
    unsigned line;
    bool comma_between_digits;
    bool decimal_point;
    bool is_octave;
};

/* Returns the length of the word, or 0 if it isn't a decimal number. */
static size_t parse_number(const char *word, double *value)
{
    size_t length = strcspn(word, SEPARATORS);
    char *end;
    *value = strtod(word, &end);
    bool hexadecimal = memchr(word, 'x', length) || memchr(word, 'X', length);
    return end == word + length && !hexadecimal ? length : 0;
}

static int refuse_word(const struct reader *reader, const char *word)
{
    size_t length = strcspn(word, SEPARATORS);
    return bad_input("%s, line %u: '%.*s' is not a decimal number (start a comment with #; name a "
                     "binary file .i8, .i16 or .npy)",
                     reader->path, reader->line, length < MAX_QUOTED ? (int)length : MAX_QUOTED,
                     word);
}

static int read_line(struct reader *reader, const char *line, double *llrs)
{
    uint64_t found_before = reader->found;
    for (const char *word = line + strspn(line, SEPARATORS); *word;) {
        double value;
        size_t length = parse_number(word, &value);
        if (length == 0 && reader->found == 0 && isalpha((unsigned char)*word))
            return STATUS_OK;
        if (length == 0)
            return refuse_word(reader, word);
        if (isnan(value))
            return bad_input("%s, line %u: an LLR is NaN (write 0 for an erased bit)", reader->path,
                             reader->line);
        if (reader->found < reader->count)
            llrs[reader->found] = value;
        reader->found++;
        reader->decimal_point |= memchr(word, '.', length) != NULL;
        word += length;
        reader->comma_between_digits |= word[0] == ',' && isdigit((unsigned char)word[1]);
        word += strspn(word, SEPARATORS);
    }
    reader->lines_with_llrs += reader->found > found_before;
    return STATUS_OK;
}

static const char *count_remedy(const struct reader *reader)
{
    if (reader->is_octave)
        return " (it is an Octave text file, which may list sizes and other variables too: load "
               "it, and write the LLRs alone with csvwrite)";
    if (reader->found < reader->count)
        return " (empty cells don't count, and lines that start with a word, before the first LLR, "
               "are skipped as headings)";
    if (reader->found > 2 * ((uint64_t)reader->count + 1))
        return "";
    if (reader->found == reader->count + 1)
        return " (if the first is a column's name, remove it)";
    if (reader->comma_between_digits && !reader->decimal_point)
        return " (a comma separates LLRs: write decimals with a point, and leave out any index "
               "column)";
    if (reader->lines_with_llrs < reader->found)
        return " (if one column is an index, leave it out)";
    return "";
}

static int read_lines(struct reader *reader, char *text, double *llrs)
{
    for (char *line; (line = text_next_line(&text, COMMENTS));) {
        reader->line++;
        int status = read_line(reader, line, llrs);
        if (status != STATUS_OK)
            return status;
    }
    if (reader->found == reader->count)
        return STATUS_OK;
    return llr_refuse_count(reader->path, reader->found, reader->count, count_remedy(reader));
}

/* Octave's text of one vector of doubles has only comments beside the numbers. */
static int vet(const struct file *start)
{
    return foreign_is_octave_text(start) ? STATUS_OK : foreign_refuse(start);
}

int llr_read_text(const char *path, uint32_t count, double *llrs)
{
    struct file file;
    int status = llr_load(path, count, MAX_BYTES_PER_LLR, vet, &file);
    if (status != STATUS_OK)
        return status;
    char *text = file_text(&file);
    struct reader reader = {
        .path = path, .count = count, .is_octave = foreign_is_octave_text(&file)};
    if (text)
        status = read_lines(&reader, text, llrs);
    else
        status =
            bad_input("%s is not UTF-8 text (name a binary file .i8, .i16 or .npy; save UTF-16 "
                      "text again as UTF-8)",
                      path);
    free(file.bytes);
    return status;
}
