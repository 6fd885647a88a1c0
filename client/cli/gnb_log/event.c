/* Matches the dialects' patterns. */
#include "client/cli/gnb_log/event.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RNTI_DIGITS = 4,
    MOST_DIGITS = 4,
    MOST_ID_DIGITS = 11, /* of 36 bits */
    MOST_REAL_BYTES = 15,
    MOST_WORD_BYTES = 16,
};

enum form {
    DECIMAL,
    HEXADECIMAL,
    RNTI,
    ID,
    REAL,
    TENTHS, /* an integer that counts tenths */
    NAME,   /* any text, up to the pattern's next words */
    FLAG,   /* no text */
    /* These are skipped. */
    ANY_NUMBER,
    WORD,
    LETTER,
    QUOTES,
};

#define AT(member) offsetof(struct gnb_event, member)

static const struct field {
    const char *name;
    enum form form;
    size_t offset;
} fields[] = {
    {"{word}", WORD, 0},
    {"{letter}", LETTER, 0},
    {"{}", ANY_NUMBER, 0},
    {"{quotes}", QUOTES, 0},
    {"{flag}", FLAG, 0},
    {"{name}", NAME, 0},
    {"{frame}", DECIMAL, AT(at.frame)},
    {"{slot}", DECIMAL, AT(at.slot)},
    {"{now_frame}", DECIMAL, AT(now.frame)},
    {"{now_slot}", DECIMAL, AT(now.slot)},
    {"{rnti}", RNTI, AT(rnti)},
    {"{short_rnti}", HEXADECIMAL, AT(rnti)},
    {"{ra_rnti}", HEXADECIMAL, AT(ra_rnti)},
    {"{process}", DECIMAL, AT(process)},
    {"{cell}", ID, AT(cell_id)},
    {"{prbs}", DECIMAL, AT(prbs)},
    {"{first_prb}", DECIMAL, AT(first_prb)},
    {"{end_prb}", DECIMAL, AT(end_prb)},
    {"{preamble}", DECIMAL, AT(preamble.index)},
    {"{prach_frame}", DECIMAL, AT(preamble.at.frame)},
    {"{prach_slot}", DECIMAL, AT(preamble.at.slot)},
    {"{energy}", REAL, AT(preamble.energy_db)},
    {"{noise}", REAL, AT(preamble.noise_db)},
    {"{noise_tenths}", TENTHS, AT(preamble.noise_db)},
    {"{threshold}", REAL, AT(preamble.threshold_db)},
    {"{threshold_tenths}", TENTHS, AT(preamble.threshold_db)},
    {"{metric}", REAL, AT(preamble.metric)},
    {"{delay}", REAL, AT(preamble.delay)},
    {"{sinr}", REAL, AT(measured[GNB_SINR_DB])},
    {"{epre}", REAL, AT(measured[GNB_EPRE_DB])},
    {"{rsrp}", REAL, AT(measured[GNB_RSRP_DB])},
    {"{timing}", REAL, AT(measured[GNB_TIMING_US])},
    {"{frequency}", REAL, AT(measured[GNB_FREQUENCY_HZ])},
    {"{value}", REAL, AT(value)},
    {"{value_tenths}", TENTHS, AT(value)},
};

struct gnb_event gnb_event_of(enum gnb_event_type type)
{
    struct gnb_event event = {.type = type, .cell_id = GNB_ABSENT};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        void *member = (char *)&event + fields[i].offset;
        if (fields[i].form == REAL || fields[i].form == TENTHS)
            *(double *)member = NAN;
        else if (fields[i].form <= RNTI)
            *(int *)member = GNB_ABSENT;
    }
    return event;
}

/* Each reader gives the end of what it read, or NULL. */

static const char *read_integer(const char *text, enum form form, void *member)
{
    bool is_hex = form != DECIMAL && form != ID;
    size_t length = strspn(text, is_hex ? "0123456789abcdefABCDEF" : "0123456789");
    size_t most = form == ID || form == ANY_NUMBER ? MOST_ID_DIGITS : MOST_DIGITS;
    if (length == 0 || length > most || (form == RNTI && length != RNTI_DIGITS))
        return NULL;
    char digits[MOST_ID_DIGITS + 1] = "";
    long long number = strtoll(memcpy(digits, text, length), NULL, is_hex ? 16 : 10);
    if (form == ID)
        *(int64_t *)member = number;
    else if (form != ANY_NUMBER)
        *(int *)member = (int)number;
    return text + length;
}

static const char *read_real(const char *text, enum form form, double *member)
{
    char digits[MOST_REAL_BYTES + 1] = "", *end;
    size_t length = strspn(text, "+-0123456789.");
    if (length == 0 || length > MOST_REAL_BYTES)
        return NULL;
    *member = strtod(memcpy(digits, text, length), &end) / (form == TENTHS ? 10 : 1);
    return *end ? NULL : text + length;
}

static const char *read_name(const char *text, const char *rest, struct gnb_event *event)
{
    const char *end = memmem(text, strlen(text), rest, strcspn(rest, "{"));
    event->name = text;
    event->name_bytes = end ? (size_t)(end - text) : 0;
    return end;
}

/* Moves the pattern past the field. */
static const char *read_field(const char *text, const char **pattern, struct gnb_event *event)
{
    const struct field *field = fields;
    size_t length = strcspn(*pattern, "}") + 1;
    while (strncmp(field->name, *pattern, length) != 0)
        field++;
    *pattern += length;
    void *member = (char *)event + field->offset;
    switch (field->form) {
    case WORD:
        length = strcspn(text, "[]");
        return length <= MOST_WORD_BYTES ? text + length : NULL;
    case LETTER:
        return *text >= 'A' && *text <= 'Z' ? text + 1 : NULL;
    case QUOTES:
        return text + strspn(text, "\"\\= ");
    case FLAG:
        event->flagged = true;
        return text;
    case NAME:
        return read_name(text, *pattern, event);
    case REAL:
    case TENTHS:
        return read_real(text, field->form, member);
    default: /* Both gNBs pad some with blanks. */
        return read_integer(text + strspn(text, " "), field->form, member);
    }
}

static const char *read_pattern(const char *text, const char *pattern, struct gnb_event *event)
{
    while (text && *pattern) {
        if (*pattern == '{')
            text = read_field(text, &pattern, event);
        else if (*pattern++ == ' ')
            text += strspn(text, " \t");
        else
            text = *text == pattern[-1] ? text + 1 : NULL;
    }
    return text;
}

/* The first match that starts before `end`. Without one, the event stays as it was. */
static const char *search(const char *text, const char *end, const char *pattern,
                          struct gnb_event *event)
{
    for (; text < end; text++) {
        if (*pattern != '{' && *pattern != *text)
            continue;
        struct gnb_event tried = *event;
        const char *after = read_pattern(text, pattern, &tried);
        if (after) {
            *event = tried;
            return after;
        }
    }
    return NULL;
}

static void add_details(const char *text, const char *end, const char *const *details,
                        struct gnb_event *event)
{
    for (; details && *details; details++)
        search(text, end, *details, event);
}

static bool is_sound(struct gnb_event *event)
{
    /* OAI of 2023 adds one to the frame of a retransmission, and doesn't wrap the sum. */
    if (event->at.frame == GNB_FRAMES)
        event->at.frame = 0;
    if (event->end_prb > event->first_prb && event->first_prb != GNB_ABSENT)
        event->prbs = event->end_prb - event->first_prb;
    return event->at.frame < GNB_FRAMES && event->now.frame < GNB_FRAMES && event->rnti != 0;
}

void gnb_each_event(const struct gnb_dialect *dialect, const char *message, gnb_take_event *take,
                    void *context)
{
    const char *end = message + strlen(message);
    if (dialect->heading) {
        struct gnb_event event = gnb_event_of(GNB_EVENT_HEADING);
        add_details(message, end, dialect->heading, &event);
        if (!is_sound(&event))
            return;
        take(context, &event);
    }
    for (const struct gnb_wording *wording = dialect->wordings; wording->key; wording++)
        for (const char *at = message; strstr(at, wording->key);) {
            struct gnb_event event = gnb_event_of(wording->type);
            if (!(at = search(at, end, wording->pattern, &event)))
                break;
            const char *next = dialect->lists ? strstr(at, wording->key) : NULL;
            add_details(at, next ? next : end, wording->details, &event);
            if (is_sound(&event))
                take(context, &event);
            if (!dialect->lists)
                return;
        }
}

char *gnb_find_tag(char *text, const struct gnb_dialect **dialect)
{
    struct gnb_event unused;
    for (; (text = strchr(text, '[')); text++)
        for (*dialect = gnb_dialects; (*dialect)->tags; ++*dialect)
            for (const char *const *tag = (*dialect)->tags; *tag; tag++)
                if (read_pattern(text, *tag, &unused))
                    return text;
    return NULL;
}
