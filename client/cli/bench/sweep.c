#include "client/cli/bench/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "client/cli/bench/latency.h"
#include "client/cli/bench/slot_image.h"
#include "client/cli/options.h"
#include "client/cli/progress.h"

enum {
    DEFAULT_SLOTS = 100,
    MAX_SLOTS = 10000,
    DEFAULT_SUBMITS = 40,
    TURN_SUBMITS = 8,
    SEEDS = 1000000000, /* of which one is taken by default */
};

/* The daemon is behind on a slot that takes longer than the peer's time with both of these. */
#define BEHIND_SHARE 0.1
#define BEHIND_US 3.0

enum side {
    DAEMON,
    PEER,
    SIDES,
};

static const char *const side_names[SIDES] = {"daemon", "peer"};

struct row {
    struct slot slot;
    double median_us[SIDES];
    unsigned crc_failures[SIDES]; /* in one submit */
    uint64_t wrong_outputs[SIDES];
    uint64_t routed[SIDES]; /* in the timed submits */
};

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    (void)number;
    is_interrupted = true;
}

/* Only the first, so that a second Ctrl-C ends a wait for a silent daemon. A script's background
 * job inherits SIG_IGN, and keeps it. */
static void catch_interrupt(void)
{
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
        return;
    action =
        (struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}

void sweep_add_options(struct sweep_request *request)
{
    options_add((struct option_row[]){
        {.help = "Many different slots, beside a peer:", .group = 3},
        {"sweep", NULL, "Time random slots of 1 to 32 UEs, and list the worst ratios first",
         TO_FLAG(request->is_wanted)},
        {"against", "SOCKET", "The peer is this other daemon (default: one core of this process)",
         TO_TEXT(request->peer_socket)},
        {"seed", "N", "Of the first slot; each later one adds 1 (default: a new one)",
         TO_NUMBER(request->seed, 0, UINT32_MAX)},
        {"slots", "N", "How many (default: 100)", TO_NUMBER(request->slots, 1, MAX_SLOTS)},
        {"shapes", NULL, "Take 21 fixed, ordinary slots instead", TO_FLAG(request->has_shapes)},
        {0}});
}

void sweep_finish_options(struct sweep_request *request)
{
    bool chooses_slots = option_is_given("seed") || request->slots;
    if (!request->is_wanted && (chooses_slots || request->peer_socket || request->has_shapes))
        exit(bad_input("--against, --seed, --shapes and --slots go with --sweep: add that"));
    if (request->has_shapes && chooses_slots)
        exit(bad_input("--shapes has fixed slots: leave out --seed and --slots"));
    if (request->has_shapes && request->from_grids)
        exit(bad_input("--shapes has fixed slots: leave out --pusch"));
    if (request->peer_socket && !*request->peer_socket)
        exit(bad_input("--against is empty: give the path of another daemon's socket"));
    if (!option_is_given("seed"))
        request->seed = phyd_now_ns() % SEEDS;
    if (!request->slots)
        request->slots = request->has_shapes ? SLOT_SHAPES : DEFAULT_SLOTS;
}

static void open_sides(struct session sides[SIDES], const char *peer_socket, uint64_t arena_bytes)
{
    exit_unless_ok(session_open(&sides[DAEMON], arena_bytes, SLOT_MAX_JOBS));
    struct phyd_options options = {.socket = peer_socket, .arena_bytes = arena_bytes};
    if (!peer_socket)
        session_open_here(&sides[PEER], arena_bytes);
    else if (!session_connect(&sides[PEER], options, SLOT_MAX_JOBS))
        exit(no_daemon("--against: %s", phyd_error()));
    sides[DAEMON].waiting = sides[PEER].waiting = SESSION_POLLS;
}

/* Its first submit wakes the daemon, and is not timed. */
static int take_turn(struct row *row, enum side side, const struct slot_image *image,
                     struct session *session, struct histogram *latency_ns, uint64_t submits)
{
    for (unsigned i = 0; i <= TURN_SUBMITS && latency_ns->count < submits; i++) {
        struct slot_outcome outcome;
        int status = slot_image_run(image, session, &outcome);
        if (status != STATUS_OK)
            return status;
        row->crc_failures[side] = outcome.crc_failures;
        row->wrong_outputs[side] += outcome.wrong_outputs;
        if (i > 0) {
            histogram_add(latency_ns, outcome.latency_ns);
            row->routed[side] += outcome.routed;
        }
    }
    row->median_us[side] = percentile_us(latency_ns, P50);
    return slot_image_release(image, session);
}

/* The sides take turns, so that a noisy spell slows both. An interrupt cuts them short. */
static int measure(struct row *row, struct session sides[SIDES], uint64_t submits, bool has_seed)
{
    struct slot_image image;
    slot_image_make(&image, &row->slot);
    struct histogram *latency_ns = allocate(SIDES, sizeof *latency_ns);
    int status = STATUS_OK;
    enum side side = PEER;
    while (status == STATUS_OK && !is_interrupted && latency_ns[PEER].count < submits) {
        side = side == PEER ? DAEMON : PEER;
        status = take_turn(row, side, &image, &sides[side], &latency_ns[side], submits);
    }
    if (status != STATUS_OK && has_seed)
        complain("that was the %s, in the slot of seed %" PRIu64, side_names[side], row->slot.seed);
    else if (status != STATUS_OK)
        complain("that was the %s, in the slot '%s'", side_names[side], row->slot.text);
    free(latency_ns);
    slot_image_free(&image);
    return status;
}

static double speedup(const struct row *row)
{
    return row->median_us[PEER] / row->median_us[DAEMON];
}

static bool is_behind(const struct row *row)
{
    return row->median_us[DAEMON] > row->median_us[PEER] * (1 + BEHIND_SHARE) + BEHIND_US;
}

static int by_speedup(const void *a, const void *b)
{
    return (speedup(a) > speedup(b)) - (speedup(a) < speedup(b));
}

static json_t *side_json(const struct row *row, enum side side)
{
    return json_pack("{s:f, s:i, s:I, s:I}", "p50_us", row->median_us[side], "crc_failures",
                     (int)row->crc_failures[side], "wrong_outputs",
                     (json_int_t)row->wrong_outputs[side], "routed", (json_int_t)row->routed[side]);
}

static void report_row(const struct row *row, bool has_seed)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < row->slot.count; i++)
        bits += slot_block_bits(&row->slot.blocks[i]);
    if (common_options.json) {
        print_json(
            json_pack("{s:s, s:o, s:s, s:i, s:I, s:o, s:o, s:f, s:b}", "case", "slot", "seed",
                      has_seed ? json_integer((json_int_t)row->slot.seed) : json_null(), "work",
                      row->slot.text, "jobs", (int)row->slot.count, "bits", (json_int_t)bits,
                      "daemon", side_json(row, DAEMON), "peer", side_json(row, PEER), "speedup",
                      speedup(row), "behind", is_behind(row)));
        return;
    }
    printf("%8.2f %10.1f %9.1f %3u /%3u %9" PRIu64 "  ", speedup(row), row->median_us[DAEMON],
           row->median_us[PEER], row->crc_failures[DAEMON], row->crc_failures[PEER], bits);
    if (has_seed)
        printf("seed %" PRIu64 ": ", row->slot.seed);
    puts(row->slot.text);
}

static void report(const struct sweep_request *request, const struct row *rows, unsigned count,
                   const struct session sides[SIDES])
{
    const char *backend = session_backend(&sides[DAEMON]);
    const char *peer = request->peer_socket ? session_backend(&sides[PEER]) : "local";
    if (!common_options.json) {
        if (request->peer_socket)
            print_line("backend %s, against the daemon at %s with backend %s", backend,
                       request->peer_socket, peer);
        else
            print_line("backend %s, against one core of phyctl", backend);
        puts("speed-up daemon, us  peer, us  bad CRC      bits  slot");
    }
    double log_sum = 0;
    unsigned behind = 0;
    for (const struct row *row = rows; row < rows + count; row++) {
        report_row(row, !request->has_shapes);
        log_sum += log(speedup(row));
        behind += is_behind(row);
    }
    double mean = exp(log_sum / count);
    if (common_options.json)
        print_json(json_pack("{s:s, s:s, s:s, s:i, s:f, s:i}", "case", "sweep", "backend", backend,
                             "peer_backend", peer, "slots", (int)count, "speedup", mean,
                             "slots_behind", (int)behind));
    else
        printf(
            "The speed-up's geometric mean is %.2f. The daemon is over %.0f%% + %.0f us behind on "
            "%u of %u slot%s.\n",
            mean, 100 * BEHIND_SHARE, BEHIND_US, behind, count, plural(count));
}

static int judge(const struct row *rows, unsigned count)
{
    uint64_t wrong_outputs[SIDES] = {0}, decoded[SIDES] = {0};
    for (const struct row *row = rows; row < rows + count; row++) {
        unsigned decodes = 0;
        for (unsigned i = 0; i < row->slot.count; i++)
            decodes += slot_block_decodes(&row->slot.blocks[i]);
        for (enum side side = DAEMON; side < SIDES; side++) {
            wrong_outputs[side] += row->wrong_outputs[side];
            decoded[side] += decodes - row->crc_failures[side];
        }
    }
    for (enum side side = DAEMON; side < SIDES; side++) {
        const char *name = side_names[side];
        if (wrong_outputs[side])
            return check_failed("the %s gave %" PRIu64 " wrong output%s as ok (run phyctl selftest "
                                "on it)",
                                name, wrong_outputs[side], plural(wrong_outputs[side]));
        if (!decoded[side] && decoded[DAEMON] + decoded[PEER])
            return check_failed("the %s decoded no block (run phyctl selftest on it)", name);
    }
    if (decoded[DAEMON] != decoded[PEER])
        complain("warning: the daemon decoded %" PRIu64 " blocks and the peer %" PRIu64
                 ", so their work differed",
                 decoded[DAEMON], decoded[PEER]);
    return STATUS_OK;
}

int sweep_bench(const struct sweep_request *request, uint64_t submits)
{
    struct row *rows = allocate(request->slots, sizeof *rows);
    uint64_t arena_bytes = 0;
    for (unsigned i = 0; i < request->slots; i++) {
        rows[i].slot =
            request->has_shapes
                ? slot_of_shape(i)
                : (request->from_grids ? slot_of_grid : slot_at_random)(request->seed + i);
        uint64_t bytes = slot_arena_bytes(&rows[i].slot);
        arena_bytes = bytes > arena_bytes ? bytes : arena_bytes;
    }
    struct session sides[SIDES];
    open_sides(sides, request->peer_socket, arena_bytes);
    catch_interrupt();
    int status = STATUS_OK;
    unsigned done = 0;
    while (status == STATUS_OK && !is_interrupted && done < request->slots) {
        progress_show_bar("sweep", (double)done / request->slots);
        status =
            measure(&rows[done], sides, submits ? submits : DEFAULT_SUBMITS, !request->has_shapes);
        done += status == STATUS_OK && !is_interrupted;
    }
    progress_clear();
    if (is_interrupted)
        complain("interrupted after %u of %u slot%s", done, request->slots, plural(request->slots));
    qsort(rows, done, sizeof *rows, by_speedup);
    if (done)
        report(request, rows, done, sides);
    int verdict = judge(rows, done);
    status = status == STATUS_OK ? verdict : status;
    session_close(&sides[DAEMON]);
    session_close(&sides[PEER]);
    free(rows);
    /* A shell stops its script only if the command died of the signal. */
    if (is_interrupted && finish_output(STATUS_OK) == STATUS_OK)
        raise(SIGINT);
    return status;
}
