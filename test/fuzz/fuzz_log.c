/* A gNB's log and a capture folder's index: each read alone, then joined by phyctl replay --log. An
 * input is the log, a separator, and the index. */
#include "client/cli/gnb_log/gnb_log.h"
#include "client/cli/options.h"
#include "client/cli/replay/log.h"
#include "client/cli/report.h"
#include "proto/capture/index.h"
#include "proto/clock.h"
#include "test/fuzz/fuzz.h"

#define SEPARATOR "<index>"
#define LOG_NAME ".gnb.log"               /* hidden, to be no part of the capture folder */
#define BOOT_SECONDS UINT64_C(1773480500) /* 100 s before 2026-03-14 09:30 UTC */

/* Seeds */

static const char *const wording_2025[] = {
    "9.19 UE RA-RNTI 010b TC-RNTI 00a1: initiating RA procedure",
    "UE 00a1: Msg3 scheduled at 10.19 (10.10 TDA 0)",
    "1111: RA RNTI 00a1 CC_id 0 Scheduling retransmission of Msg3 in (11,17)",
    "UE 00a1 RA failed at state WAIT_Msg3",
    "Remove NR rnti 0x00a1",
    NULL,
};

static const char *const rarer_2025[] = {
    "TC-RNTI 00b2: exceeded RA window, cannot schedule Msg2",
    "UE 00a1: Msg3 scheduled at 10.19 (10.10 TDA 0)",
    "UE 00a1 cannot find free CCE!",
    "11.17 PUSCH with TC_RNTI 0x00a1 received correctly",
    "Contention Resolution timer expired for UE 0x00a1",
    "UE 00a1: Received Ack of Msg4. CBRA procedure succeeded",
    NULL,
};

static const char *const wording_2023[] = {
    "Activating Msg2 generation, new rnti 00a1 index 0 RA index 0",
    "Msg3 slot 19: current slot 7 Msg3 frame 10 k2 7",
    "rnti 00a1 RA state 2",
    "Frame 11, Slot 11 : CC_id 0 Scheduling retransmission of Msg3 in (11,17)",
    "Random Access 0 failed at state 2 (Reached msg3 max harq rounds)",
    "rnti_to_remove[0] = 0x00a1",
    NULL,
};

static const char *const with_outage[] = {
    "[PHYD] Msg3 rule: 8 PRBs, one layer, MCS up to 4",
    "\nCMDLINE: \"--L1s.[0].pusch_dtx_threshold\" \"600\"",
    ("[RAPROC] 9.19 Initiating RA procedure with preamble 2, energy 13.2 dB (I0 0, thres 120), "
     "delay 26 start symbol 0"),
    "9.19 UE RA-RNTI 010b TC-RNTI 00a1: Activating RA process index 0",
    "[PHYD] phyd did not answer within 2000 us; the fallback is off",
    "UE 00a1: Msg3 scheduled at 10.19 (10.10 TDA 0) start 0 RBs 20",
    "1111: RA RNTI 00a1 Cell ID 12345678 Scheduling retransmission of Msg3 in (11,17)",
    "[PHYD] phyd is back after 0.500 s, on its cpu backend; it was only slow",
    "Random Access 0 failed at state WAIT_Msg3",
    NULL,
};

static const char *const wording_ocudu[] = {
    "[PHY ] [I] [9.19] PRACH: detected_preambles=[{idx=7 ta=0.26us detection_metric=8.0}]",
    ("[SCHED] [D] [10.3] Processed slot events pci=3:\n"
     "- PRACH: slot=9.19 preamble=7 ra-rnti=0x10b temp_crnti=0xa1 ta_cmd=1"),
    "[SCHED] [I] [10.19] Slot decisions pci=3: UL: ue=8192 rnti=0xa1 rb=[4..7)",
    "[PHY ] [D] [10.19] PUSCH: rnti=0xa1 prb=[4, 7) crc=KO sinr=-3.4dB\n  t_align=3.10us",
    "[SCHED] [I] [11.1] rnti=0xa1 h_id=0: Discarding UL HARQ process TB",
    NULL,
};

static void put_record(FILE *file, unsigned type, uint64_t ms, struct capture_index_summary job)
{
    uint64_t ns = ms * NS_PER_MS;
    struct capture_index_record record = {.type = type,
                                          .time = {ns, BOOT_SECONDS * NS_PER_SECOND + ns},
                                          .connection = 1,
                                          .client = "gnb",
                                          .job = job};
    capture_index_seal(&record);
    fwrite(&record, sizeof record, 1, file);
}

static void put_index(FILE *file, unsigned rounds)
{
    const struct capture_index_summary none = {0};
    put_record(file, CAPTURE_INDEX_BEGIN, 50000, none);
    put_record(file, CAPTURE_INDEX_CONNECTED, 60000, none);
    for (unsigned i = 0; i < rounds; i++)
        put_record(file, CAPTURE_INDEX_JOB, 100010 + 10 * i,
                   (struct capture_index_summary){.chain = 1,
                                                  .frame = 10 + i,
                                                  .slot = 19 - 2 * i,
                                                  .kind = PHYD_LDPC_DECODE,
                                                  .job_flags = PHYD_JOB_HAS_SLOT,
                                                  .status = PHYD_CRC_FAILED,
                                                  .first_round = i == 0});
    put_record(file, CAPTURE_INDEX_LEFT, 150000, none);
}

/* Each line has its milliseconds between `before` and `after`. */
static void seed_pair(const char *before, const char *after, const char *const *messages,
                      unsigned indexed_rounds)
{
    char *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    fputs("[PHYD] socket /s, cell gnb, timeout 2000 us\r\n", file);
    for (unsigned i = 0; messages[i]; i++)
        fprintf(file, "%s%03u%s[NR_MAC] %s\n", before, 8 * i, after, messages[i]);
    fputs(SEPARATOR, file);
    put_index(file, indexed_rounds);
    fclose(file);
    fuzz_seed(bytes, size);
    free(bytes);
}

static void seed(void)
{
    seed_pair("100.", "000 ", wording_2025, 2);
    seed_pair("100.", "000 0000abcd ", wording_2023, 0);
    seed_pair("2026-03-14 09:30:00.", "000 UTC ", rarer_2025, 2);
    seed_pair("2026-03-14T10:30:00,", "+01:00 gnb:\xc2\xa0", wording_2023, 1);
    seed_pair("gnb-1  | [09:30:00.", "000] ", with_outage, 0);
    seed_pair("ran1 gnb[77]: 100.", "000 ", with_outage, 2);
    seed_pair("[pod/a/b] 2026-03-14T09:30:00.", "000 ", wording_ocudu, 0);
    seed_pair("\x1b[", "m", wording_2025, 2);
    seed_pair("\x1b[", "m", wording_2025, 0);
}

/* The log */

static void check_attempt(const struct gnb_attempt *attempt)
{
    assert_true(attempt->outcome <= GNB_FAILED_AT_MSG4);
    assert_true(attempt->rounds <= GNB_MAX_ROUNDS);
    for (unsigned i = 0; i < attempt->rounds; i++)
        assert_true(attempt->msg3[i].frame < GNB_FRAMES);
    assert_int_equal(attempt->first.clock, attempt->last.clock);
    assert_true(attempt->first.ns <= attempt->last.ns);
}

static size_t count_attempts(const char *name)
{
    struct gnb_log log;
    FILE *stream = fopen(name, "rb");
    assert_true(gnb_log_read(stream, &log));
    fclose(stream);
    assert_true(log.stack_lines[GNB_OAI] + log.stack_lines[GNB_OCUDU] <= log.lines);
    for (size_t i = 0; i < log.attempt_count; i++) {
        assert_in_range(log.attempts[i].line, i ? log.attempts[i - 1].line : 1, log.lines);
        assert_true(log.attempts[i].run < log.run_count && log.attempts[i].cell < log.cell_count);
        assert_true(log.attempts[i].outage < (int)log.outage_count);
        check_attempt(&log.attempts[i]);
    }
    size_t count = log.attempt_count;
    gnb_log_free(&log);
    return count;
}

/* The index */

static void check_index(struct fuzz_input file)
{
    const size_t record_bytes = sizeof(struct capture_index_record);
    struct capture_index index = {0};
    assert_true(capture_index_add(&index, file.bytes, file.size));
    assert_true(index.job_count + index.presence_count + index.covered_count + index.damaged <=
                (file.size + record_bytes - 1) / record_bytes);
    for (size_t i = 0; i < index.job_count; i++)
        assert_non_null(memchr(index.jobs[i].client.name, '\0', CAPTURE_CLIENT_BYTES));
    for (size_t i = 0; i < index.covered_count; i++)
        assert_true(index.covered[i].from.monotonic_ns <= index.covered[i].to.monotonic_ns);
    capture_index_free(&index);
}

/* A record with another version stays as it is, to be the damaged one. */
static void put_resealed_index(struct fuzz_input input)
{
    struct capture_index_record *records = fuzz_repeated(input, input.size);
    for (size_t i = 0; i < input.size / sizeof *records; i++)
        if (records[i].version == CAPTURE_INDEX_VERSION)
            capture_index_seal(&records[i]);
    struct fuzz_input file = {(const uint8_t *)records, input.size};
    check_index(file);
    /* Replay would take such a file for a capture too, and rightly refuse it. */
    if (!capture_has_magic(file.bytes, file.size))
        fuzz_put_file("fuzz" CAPTURE_INDEX_SUFFIX, file);
    free(records);
}

/* Both */

static int join(bool as_json)
{
    common_options.json = as_json;
    fuzz_listen();
    return replay_log(&(struct replay_log_request){
        .path = LOG_NAME, .inputs = (char *[]){"."}, .input_count = 1});
}

static bool read_pair(struct fuzz_input input)
{
    fuzz_put_file(LOG_NAME, fuzz_take_until(&input, SEPARATOR));
    size_t attempts = count_attempts(LOG_NAME);
    check_index(input);
    put_resealed_index(input);

    int status = join(false);
    if (attempts == 0) {
        assert_false(fuzz_was_accepted(status, LOG_NAME));
        return false;
    }
    fuzz_stop_listening();
    assert_in_range(status, STATUS_OK, STATUS_FAILED);
    int json_status = join(true);
    assert_int_equal(assert_json_lines(fuzz_stop_listening().out), attempts);
    assert_int_equal(json_status, status);
    return true;
}

const struct fuzz_reader fuzz_readers[] = {{"log_and_index", seed, read_pair, 800}};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
