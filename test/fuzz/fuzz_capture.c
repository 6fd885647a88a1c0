/* Captures: parsed, written again, and taken through replay's steps. */
#include "client/cli/export/export.h"
#include "client/cli/replay/report.h"
#include "client/cli/report.h"
#include "proto/capture/layout.h"
#include "proto/capture/pusch.h"
#include "proto/kinds.h"
#include "test/fuzz/fuzz.h"
#include "test/fuzz/seed_jobs.h"
#include "test/support/coding.h"
#include "test/support/made_capture.h"

enum {
    /* Beyond these an input would take many times as long, and show no more. */
    MAX_SECTION_BYTES = 32 << 10,
    MAX_REPLAYED_BITS = 4096,
    /* A diagnosis takes as long as hundreds of other inputs. */
    DIAGNOSE_ONE_IN = 64,
};

static struct fuzz_input serialised(const struct capture *capture)
{
    size_t size = capture_file_bytes(capture);
    uint8_t *bytes = zeroed(size);
    capture_serialise(capture, bytes);
    return (struct fuzz_input){bytes, size};
}

/* Gives each section of a valid job the length that the job wants, in a block of its own. One that
 * would be too long is left out. */
static void refit_round(struct capture_round *round)
{
    struct phyd_sizes sizes;
    struct job_spans spans = {0};
    if (!phyd_job_sizes(&round->job, &sizes))
        spans = job_spans_of(&round->job);
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++) {
        struct capture_section *section = &round->sections[role];
        size_t bytes = role < JOB_WEIGHTS_UPLOAD ? spans.of[role].bytes : section->bytes;
        if (role == JOB_LLRS)
            bytes = capture_llr_bytes(&round->job);
        struct fuzz_input content = {section->data, section->bytes};
        *section = (struct capture_section){0};
        if (content.bytes && bytes > 0 && bytes <= MAX_SECTION_BYTES)
            *section = (struct capture_section){fuzz_repeated(content, bytes), bytes};
    }
}

static void refit(struct capture *capture)
{
    for (unsigned i = 0; i < capture->round_count; i++)
        refit_round(&capture->rounds[i]);
}

static void free_sections(struct capture *capture)
{
    for (unsigned i = 0; i < capture->round_count; i++)
        for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
            free((void *)capture->rounds[i].sections[role].data);
}

/* Seeds */

static void seed_capture(const struct capture *capture)
{
    struct fuzz_input file = serialised(capture);
    fuzz_seed(file.bytes, file.size);
    free((void *)file.bytes);
}

static void seed_chain(double esn0_db, unsigned rounds)
{
    struct phyd_ldpc coding = qpsk_block(24, 2, 96);
    struct awgn channel = {.random = 1, .esn0_db = esn0_db, .scale = 8, .qm = 2};
    struct made_capture *made = made_capture_send(coding, rounds, &channel);
    seed_capture(&made->capture);
    made_capture_abort(&made->capture.rounds[0], PHYD_EXPIRED);
    seed_capture(&made->capture);
    made_capture_free(made);
}

static void seed_job(const struct phyd_job *job)
{
    static const uint8_t noise[] = {9, 200, 17, 61, 250, 3, 90};
    struct capture capture = {.header = {.client = "gnb", .end = CAPTURE_END_SINGLE},
                              .round_count = 1};
    struct capture_round *round = capture.rounds;
    *round = (struct capture_round){
        .job = *job, .completion = {.kind = job->kind, .status = PHYD_OK}, .default_iterations = 2};
    for (unsigned role = 0; role < JOB_WEIGHTS_UPLOAD; role++)
        round->sections[role] = (struct capture_section){noise, sizeof noise};
    round->sections[JOB_LLRS] = (struct capture_section){noise, sizeof noise};
    uint8_t weights[SEED_WEIGHTS_BYTES] = {0, 64};
    uint64_t id;
    if (signal_needs_weights(job, &id)) {
        round->sections[JOB_WEIGHTS_UPLOAD] =
            (struct capture_section){(const uint8_t *)&seed_weights, sizeof seed_weights};
        round->sections[JOB_WEIGHTS] = (struct capture_section){weights, sizeof weights};
    }
    refit(&capture);
    seed_capture(&capture);
    free_sections(&capture);
}

static void seed(void)
{
    seed_chain(10, 1);
    seed_chain(-10, 3);
    for (size_t i = 0; i < seed_job_count; i++)
        if (kind_row_of(seed_jobs[i].kind)->is_recorded)
            seed_job(&seed_jobs[i]);
}

/* Reading */

static bool parse(struct fuzz_input file, struct capture *capture)
{
    char error[CAPTURE_ERROR_BYTES] = "";
    bool sound = capture_parse(file.bytes, file.size, capture, error) == CAPTURE_SOUND;
    assert_int_equal(sound, error[0] == '\0');
    assert_printable(error, "");
    return sound;
}

static struct fuzz_input resealed(struct fuzz_input input)
{
    struct capture_preamble *preamble = fuzz_repeated(input, input.size);
    if (input.size >= sizeof *preamble) {
        preamble->file_bytes = input.size;
        preamble->crc = capture_crc((const uint8_t *)preamble, input.size);
    }
    return (struct fuzz_input){(const uint8_t *)preamble, input.size};
}

static void check_round_trip(const struct capture *capture, size_t file_bytes)
{
    struct capture again;
    struct fuzz_input first = serialised(capture);
    assert_true(first.size <= file_bytes);
    assert_true(parse(first, &again));
    struct fuzz_input second = serialised(&again);
    assert_int_equal(second.size, first.size);
    assert_int_equal(memcmp(second.bytes, first.bytes, first.size), 0);
    free((void *)first.bytes);
    free((void *)second.bytes);
}

static bool is_quick(const struct capture *capture)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < capture->round_count; i++) {
        const struct capture_round *round = &capture->rounds[i];
        if (!capture_round_has_input(round))
            continue;
        if (round->sections[JOB_INPUT].bytes > MAX_SECTION_BYTES ||
            job_spans_of(&round->job).of[JOB_OUTPUT].bytes > MAX_SECTION_BYTES)
            return false;
        struct phyd_job decode = capture_decode_round(round).job;
        if (job_family_of(&decode) == FAMILY_LDPC)
            bits += decode.ldpc.tbs + decode.ldpc.lifting * 22;
        if (capture_llr_bytes(&round->job) > MAX_SECTION_BYTES)
            return false;
    }
    return bits <= MAX_REPLAYED_BITS;
}

static void export_as(const struct replay_case *item, const char *path)
{
    struct export export = {.path = path};
    fuzz_listen();
    int status = export_case(&export, item);
    const char *complaint = fuzz_stop_listening().err;
    assert_int_equal(status, *complaint ? STATUS_BAD_INPUT : STATUS_OK);
    export_free(&export);
}

/* phyctl maps the file, where ASan would miss a read beyond a section. */
static void replay(const struct capture *capture, bool diagnoses)
{
    struct replay_case *item = zeroed(sizeof *item);
    *item = (struct replay_case){.path = "fuzz.phycap",
                                 .recorded = true,
                                 .capture = *capture,
                                 .search.depth = DIAGNOSIS_QUICK,
                                 .daemon.reason = "there is none"};
    refit(&item->capture);
    struct capture owner = item->capture;
    replay_case_take_decodes(item);
    if (diagnoses || capture_is_signal(capture))
        replay_examine(item);
    else
        replay_rerun(item);

    fuzz_listen();
    replay_print(item);
    assert_non_null(strstr(fuzz_stop_listening().out, item->path));
    fuzz_listen();
    print_json(replay_json(item));
    assert_int_equal(assert_json_lines(fuzz_stop_listening().out), 1);
    export_as(item, "out.npy");
    export_as(item, "out.data");
    free_sections(&owner);
    replay_case_free(item);
}

/* The checksum would stop nearly every mutation, and the sections' lengths most that change a job.
 * So a file is tried as it is, then with the first mended, then with both. */
static bool read_capture(struct fuzz_input input)
{
    struct capture capture = {0};
    bool was_sound = parse(input, &capture);
    struct fuzz_input file = resealed(input);
    if (was_sound)
        assert_int_equal(memcmp(file.bytes, input.bytes, input.size), 0);

    bool sound = parse(file, &capture);
    if (!sound) {
        /* A refusal leaves the parts that were read. */
        refit(&capture);
        free((void *)file.bytes);
        file = serialised(&capture);
        free_sections(&capture);
        sound = parse(file, &capture);
    }
    if (sound)
        check_round_trip(&capture, file.size);
    if (sound && is_quick(&capture))
        replay(&capture, capture_crc(file.bytes, file.size) % DIAGNOSE_ONE_IN == 0);
    free((void *)file.bytes);
    return sound;
}

const struct fuzz_reader fuzz_readers[] = {{"capture", seed, read_capture, 400}};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
