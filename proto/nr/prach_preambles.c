/* Which roots and cyclic shifts an occasion's preambles have: TS 38.211 6.3.3.1. */
#include <sys/param.h>

#include "proto/nr/prach.h"

/* Table 6.3.3.1-3, at the even logical indices. Each root u is followed by L_RA - u. */
static const uint16_t long_roots[NR_PRACH_LONG / 2] = {
    129, 140, 120, 210, 168, 84,  105, 93,  70,  60,  2,   1,   56,  112, 148, 80,  42,  40,  35,
    73,  146, 31,  28,  30,  27,  29,  24,  48,  68,  74,  178, 136, 86,  78,  43,  39,  20,  21,
    95,  202, 190, 181, 137, 125, 151, 217, 128, 142, 122, 203, 118, 110, 89,  103, 61,  55,  15,
    14,  12,  23,  34,  37,  46,  207, 179, 145, 130, 223, 228, 227, 132, 133, 143, 135, 161, 201,
    173, 106, 83,  91,  66,  53,  10,  9,   7,   8,   16,  47,  64,  57,  104, 101, 108, 208, 184,
    197, 191, 121, 141, 149, 216, 218, 152, 144, 134, 138, 199, 162, 176, 119, 158, 164, 174, 171,
    170, 87,  169, 88,  107, 81,  82,  100, 98,  71,  59,  65,  50,  49,  26,  17,  13,  6,   5,
    33,  51,  75,  99,  96,  97,  166, 172, 175, 187, 163, 185, 200, 114, 189, 115, 194, 195, 192,
    182, 157, 156, 211, 154, 123, 139, 212, 153, 213, 215, 150, 225, 224, 221, 220, 127, 147, 124,
    193, 205, 206, 116, 160, 186, 167, 79,  85,  77,  92,  58,  62,  69,  54,  36,  32,  25,  18,
    11,  4,   3,   19,  22,  41,  38,  44,  52,  45,  63,  67,  72,  76,  94,  102, 90,  109, 165,
    111, 209, 204, 117, 188, 159, 198, 113, 183, 180, 177, 196, 155, 214, 126, 131, 219, 222, 226,
    230, 232, 262, 252, 418, 416, 413, 411, 376, 395, 283, 285, 379, 390, 363, 384, 388, 386, 361,
    387, 360, 310, 354, 328, 315, 337, 349, 335, 324, 323, 320, 334, 359, 295, 385, 292, 291, 381,
    399, 380, 397, 369, 377, 410, 407, 281, 414, 247, 277, 271, 272, 264, 259, 237, 239, 244, 243,
    275, 278, 250, 246, 417, 248, 394, 393, 370, 365, 300, 299, 364, 362, 298, 312, 313, 314, 353,
    352, 343, 327, 350, 326, 319, 332, 333, 348, 347, 322, 330, 338, 341, 340, 342, 301, 366, 401,
    371, 408, 375, 249, 269, 238, 234, 257, 273, 255, 254, 245, 251, 412, 372, 282, 403, 396, 392,
    391, 382, 389, 294, 297, 311, 344, 345, 318, 331, 325, 321, 346, 339, 351, 306, 289, 400, 378,
    374, 415, 270, 241, 231, 260, 268, 276, 409, 398, 290, 304, 308, 358, 316, 293, 288, 284, 368,
    253, 256, 263, 242, 274, 402, 383, 357, 329, 317, 307, 286, 287, 266, 261, 236, 303, 356, 355,
    405, 404, 406, 235, 267, 302, 309, 265, 233, 367, 296, 336, 305, 373, 280, 279, 419, 240, 258,
    229};

static int root_of(int length, int logical)
{
    int first = length == NR_PRACH_LONG ? long_roots[logical / 2] : logical / 2 + 1;
    return logical % 2 ? length - first : first;
}

/* By Euclid's algorithm. The length is prime. */
static int inverse_of(int length, int root)
{
    int inverse = 1, earlier_inverse = 0;
    for (int rest = root, earlier_rest = length; rest > 1;) {
        int times = earlier_rest / rest;
        int next_rest = earlier_rest - times * rest, next = earlier_inverse - times * inverse;
        earlier_rest = rest, rest = next_rest;
        earlier_inverse = inverse, inverse = next;
    }
    return inverse < 0 ? inverse + length : inverse;
}

/* One root's shifts: equal groups of neighbours, a last group, and for type B two more runs. */
struct shifts {
    int group_shifts; /* n_shift */
    int group_start;  /* d_start */
    int groups;       /* n_group */
    int last_shifts;  /* n_shift with one bar */
    struct {
        int start, shifts; /* d_start and n_shift with two bars, and with three */
    } runs[2];
};

static int fitting(int room, int step)
{
    return MAX(room, 0) / step;
}

/* Each group fills `room` and is followed by `gap`. As many as fit `span` are whole, and the last
 * has what they leave of `last_span`. */
static struct shifts groups_of(int step, int room, int gap, int span, int last_span)
{
    struct shifts shifts = {.group_shifts = room / step};
    shifts.group_start = gap + shifts.group_shifts * step;
    shifts.groups = span / shifts.group_start;
    shifts.last_shifts = fitting(last_span - shifts.groups * shifts.group_start, step);
    return shifts;
}

/* The two ranges of type A, with 2 aliases, are the first two of type B, with 4. `d` is d_u. */
static struct shifts low_shifts(int step, int d, int aliases)
{
    const int length = NR_PRACH_LONG, rest = length - aliases * d;
    if (d < step || rest < step)
        return (struct shifts){0};
    if ((aliases + 1) * d < length)
        return groups_of(step, d, aliases * d, length, rest);
    struct shifts shifts = groups_of(step, rest, rest, d, d);
    shifts.last_shifts = MIN(shifts.last_shifts, shifts.group_shifts);
    return shifts;
}

/* Type B, from L_RA / 4 to L_RA / 3. */
static struct shifts middle_shifts(int step, int d)
{
    const int length = NR_PRACH_LONG, past_quarter = 4 * d - length, to_third = length - 3 * d;
    int room = MIN(past_quarter, to_third);
    if (room < step)
        return (struct shifts){0};
    struct shifts shifts = groups_of(step, room, room, d, MAX(past_quarter, to_third));
    int whole = shifts.groups * shifts.group_start, last = shifts.last_shifts * step;
    shifts.runs[0].shifts = fitting(MIN(d - whole, room - last), step);
    shifts.runs[0].start = (7 * d < 2 * length ? to_third : d) + whole + last;
    if (7 * d < 2 * length) {
        shifts.runs[1].start = length - 2 * d + whole + shifts.runs[0].shifts * step;
        shifts.runs[1].shifts =
            fitting(last ? room - last : d - whole, step) - shifts.runs[0].shifts;
    }
    return shifts;
}

/* Type B, above L_RA / 3. */
static struct shifts high_shifts(int step, int d)
{
    const int length = NR_PRACH_LONG, past_third = 3 * d - length, to_half = length - 2 * d;
    if (MIN(past_third, to_half) < step)
        return (struct shifts){0};
    return 5 * d < 2 * length ? groups_of(step, past_third, past_third, d, to_half)
                              : groups_of(step, to_half, 2 * to_half, length - d, past_third);
}

static struct shifts shifts_of(unsigned restricted_set, int length, int step, int inverse)
{
    int d = MIN(inverse, length - inverse);
    if (restricted_set == PHYD_UNRESTRICTED)
        return (struct shifts){.last_shifts = step ? length / step : 1};
    if (restricted_set == PHYD_RESTRICTED_A)
        return low_shifts(step, d, 2);
    return 4 * d < length   ? low_shifts(step, d, 4)
           : 3 * d < length ? middle_shifts(step, d)
                            : high_shifts(step, d);
}

struct listing {
    struct nr_preamble *next, *end;
    int root, inverse, step;
};

static void list_run(struct listing *listing, int start, int shifts)
{
    for (int n = 0; n < shifts && listing->next < listing->end; n++)
        *listing->next++ =
            (struct nr_preamble){listing->root, listing->inverse, start + n * listing->step};
}

void nr_prach_preambles(const struct phyd_prach *prach,
                        struct nr_preamble preambles[PHYD_PRACH_PREAMBLES])
{
    int length = nr_prach_formats[prach->format].length;
    struct listing listing = {preambles, preambles + PHYD_PRACH_PREAMBLES,
                              .step = nr_prach_shift_step(prach->scs_hz, prach->restricted_set,
                                                          prach->zero_correlation_zone)};
    for (int logical = prach->root_sequence_index; listing.next < listing.end; logical++) {
        listing.root = root_of(length, logical % (length - 1));
        /* An odd index has the negative of the root before it. */
        listing.inverse = logical % 2 && listing.inverse ? length - listing.inverse
                                                         : inverse_of(length, listing.root);
        struct shifts shifts =
            shifts_of(prach->restricted_set, length, listing.step, listing.inverse);
        for (int group = 0; group <= shifts.groups; group++)
            list_run(&listing, group * shifts.group_start,
                     group < shifts.groups ? shifts.group_shifts : shifts.last_shifts);
        for (int run = 0; run < 2; run++)
            list_run(&listing, shifts.runs[run].start, shifts.runs[run].shifts);
    }
}
