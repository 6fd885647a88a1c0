#include "client/cli/gnb_log/prefix.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "proto/clock.h"

/* OAI prints both clocks as bare seconds. No host has been up for these 31 years. */
#define LEAST_WALL_SECONDS UINT64_C(1000000000)

enum {
    MOST_SECOND_DIGITS = 10,
    MICROSECOND_DIGITS = 6,
    THREAD_ID_DIGITS = 8,
};

static const char digits[] = "0123456789";

/* Reads the digits that follow a decimal point. */
static uint64_t read_fraction_ns(const char **text)
{
    uint64_t ns = 0;
    for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)**text); (*text)++, unit /= 10)
        ns += unit * (uint64_t)(**text - '0');
    return ns;
}

/* Reads "3285.316437", and gives its end or NULL. */
static const char *read_seconds(const char *text, struct gnb_time *time)
{
    size_t whole = strspn(text, digits);
    if (whole == 0 || whole > MOST_SECOND_DIGITS || text[whole] != '.' ||
        strspn(text + whole + 1, digits) != MICROSECOND_DIGITS)
        return NULL;
    uint64_t seconds = strtoull(text, NULL, 10);
    text += whole + 1;
    time->clock = seconds >= LEAST_WALL_SECONDS ? GNB_CLOCK_WALL : GNB_CLOCK_MONOTONIC;
    time->ns = seconds * NS_PER_SECOND + read_fraction_ns(&text);
    return text;
}

/* Reads the "10:00:00.500000]" of OAI's newer utc_time, likewise. */
static const char *read_time_of_day(const char *text, struct gnb_time *time)
{
    struct tm day = {0};
    if (!(text = strptime(text, "%H:%M:%S.", &day)) || strspn(text, digits) != MICROSECOND_DIGITS ||
        text[MICROSECOND_DIGITS] != ']')
        return NULL;
    uint64_t seconds = ((uint64_t)day.tm_hour * 60 + day.tm_min) * 60 + day.tm_sec;
    time->clock = GNB_CLOCK_DAY;
    time->ns = seconds * NS_PER_SECOND + read_fraction_ns(&text);
    return text + 1;
}

/* Reads "2025-09-01T12:00:00.5+02:00" or "2025-09-01 10:00:00.500000 UTC", likewise. One that ends
 * at `utc_end` needs no zone. */
static const char *read_date(const char *text, const char *utc_end, struct gnb_time *time)
{
    struct tm date = {0};
    if (strspn(text, digits) != 4 || !(text = strptime(text, "%Y-%m-%d", &date)) ||
        (*text != 'T' && *text != ' ') || !(text = strptime(text + 1, "%H:%M:%S", &date)))
        return NULL;
    uint64_t fraction_ns = 0;
    if (*text == '.' || *text == ',') {
        text++;
        fraction_ns = read_fraction_ns(&text);
    }
    const char *end = text == utc_end ? text : strptime(text, " UTC", &date);
    time->collected = !end; /* of those that give a zone, only OAI spells it out */
    if (!end && !(end = strptime(text, "%z", &date)))
        return NULL;

    long offset = date.tm_gmtoff;
    time_t seconds = timegm(&date) - offset;
    if (seconds < 0 || seconds > INT64_MAX / (time_t)NS_PER_SECOND)
        return NULL;
    time->clock = GNB_CLOCK_WALL;
    time->ns = (uint64_t)seconds * NS_PER_SECOND + fraction_ns;
    return end;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Only a thread id comes between OAI's own stamp and its tag. */
static bool leads_to_tag(const char *text, const char *tag)
{
    text = skip_blanks(text);
    if (strspn(text, "0123456789abcdef") == THREAD_ID_DIGITS)
        text = skip_blanks(text + THREAD_ID_DIGITS);
    return text == tag;
}

static bool starts_a_number(const char *line, const char *at)
{
    return isdigit((unsigned char)*at) && (at == line || !strchr("0123456789:.-", at[-1]));
}

/* A collector's stamp is within hours of the gNB's, and so gives its day. */
static struct gnb_time on_day_of(struct gnb_time time, struct gnb_time collected)
{
    if (time.clock != GNB_CLOCK_DAY || collected.clock != GNB_CLOCK_WALL || collected.ns < time.ns)
        return time;
    time.clock = GNB_CLOCK_WALL;
    time.ns += (collected.ns - time.ns + GNB_DAY_NS / 2) / GNB_DAY_NS * GNB_DAY_NS;
    return time;
}

struct gnb_time gnb_log_time(const char *line, const char *tag, enum gnb_stack stack)
{
    const char *utc_end = stack == GNB_OCUDU && tag > line ? tag - 1 : NULL;
    struct gnb_time collected = {0};
    for (const char *at = line; at < tag; at++) {
        if (!starts_a_number(line, at))
            continue;
        struct gnb_time time = {0};
        const char *end = read_seconds(at, &time);
        if (!end && !(end = read_date(at, utc_end, &time)) &&
            (at == line || at[-1] != '[' || !(end = read_time_of_day(at, &time))))
            continue;
        time.collected |= !leads_to_tag(end, tag);
        if (!time.collected)
            return on_day_of(time, collected);
        if (collected.clock == GNB_CLOCK_NONE && time.clock != GNB_CLOCK_DAY)
            collected = time;
    }
    return collected;
}

/* The writer */

/* The journal's "host program[77]: ". Gives the end of it, or the line if it has none. */
static const char *read_journal_label(const char *line, const char *end, struct gnb_writer *writer)
{
    for (const char *at = line; (at = memchr(at, '[', (size_t)(end - at))); at++) {
        size_t length = strspn(at + 1, digits);
        if (length == 0 || at == line || at[-1] == ' ' || strncmp(at + 1 + length, "]: ", 3) != 0)
            continue;
        const char *start = at;
        for (unsigned blanks = 0; start > line && (blanks += start[-1] == ' ') < 2;)
            start--;
        snprintf(writer->name, sizeof writer->name, "%.*s", (int)(at - start), start);
        writer->pid = (unsigned)strtoul(at + 1, NULL, 10);
        return at + 1 + length + strlen("]: ");
    }
    return line;
}

struct gnb_writer gnb_log_writer(const char *line, const char *tag)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    struct gnb_writer writer = {0};
    line = read_journal_label(line, tag ? tag : line + strlen(line), &writer);

    bool has_bracket = *line == '[';
    const char *name = line + has_bracket;
    size_t length = strcspn(name, " \t|:[]");
    const char *end = name + length;
    bool is_kubectl = has_bracket && *end == ']' && memchr(name, '/', length);
    bool is_compose = !has_bracket && *skip_blanks(end) == '|';
    bool is_grep = !has_bracket && *end == ':' && memmem(name, length, ".log", strlen(".log"));
    if (length > 0 && (is_kubectl || is_compose || is_grep))
        snprintf(writer.name, sizeof writer.name, "%.*s", (int)length, name);
    return writer;
}
