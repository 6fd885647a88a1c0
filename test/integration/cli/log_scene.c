#include "test/integration/cli/log_scene.h"

#include <inttypes.h>

#include "proto/clock.h"

#define BOOT_WALL_MS UINT64_C(1700000000000)

static const char *const client_names[] = {"", "north", "south\x1b", "phyctl", "north"};

struct scene scene;

void open_scene(enum stamp stamp)
{
    scene.log = create_file("gnb.log");
    scene.index = create_file("1" CAPTURE_INDEX_SUFFIX);
    scene.stamp = stamp;
    scene.label = "";
    scene.prbs = 8;
    scene.boot = scene.frames_behind = 0;
}

void open_north(enum stamp stamp)
{
    open_scene(stamp);
    put_start(1000, NORTH);
}

void close_scene_at(uint64_t ms)
{
    put_event(ms, CAPTURE_INDEX_TICK, 0);
    close_scene();
}

void close_scene(void)
{
    assert_int_equal(fclose(scene.log), 0);
    assert_int_equal(fclose(scene.index), 0);
}

static uint64_t wall_ms(uint64_t ms)
{
    return BOOT_WALL_MS + scene.boot * DAY_MS + ms;
}

unsigned frame_at(uint64_t ms)
{
    return (ms / FRAME_MS - scene.frames_behind) % 1024;
}

static void put_record(uint64_t ms, struct capture_index_record record)
{
    record.time = (struct capture_time){ms * NS_PER_MS, wall_ms(ms) * NS_PER_MS};
    snprintf(record.client, sizeof record.client, "%s", client_names[record.connection]);
    if (record.type == CAPTURE_INDEX_BEGIN) {
        record.begin.boot_id[0] = scene.boot + 1;
        record.begin.run = wall_ms(ms);
    }
    capture_index_seal(&record);
    assert_int_equal(fwrite(&record, sizeof record, 1, scene.index), 1);
}

void put_event(uint64_t ms, enum capture_index_type type, unsigned connection)
{
    put_record(ms, (struct capture_index_record){.type = type, .connection = connection});
}

void put_start(uint64_t ms, unsigned connection)
{
    put_event(ms, CAPTURE_INDEX_BEGIN, 0);
    put_event(ms, CAPTURE_INDEX_CONNECTED, connection);
}

void put_jobs(uint64_t ms, unsigned connection, unsigned rounds, struct capture_index_summary last)
{
    last.chain = ++scene.chains;
    last.kind = PHYD_LDPC_DECODE;
    for (; rounds; rounds >>= 1, ms += FRAME_MS) {
        struct capture_index_summary job = last;
        job.frame = frame_at(ms);
        job.slot = MSG3_SLOT;
        job.status = rounds == 1 ? last.status : PHYD_CRC_FAILED;
        if (rounds & 1)
            put_record(ms, (struct capture_index_record){
                               .type = CAPTURE_INDEX_JOB, .connection = connection, .job = job});
    }
}

void put_chain(uint64_t ms, unsigned connection, unsigned rounds, enum phyd_status status)
{
    put_jobs(ms, connection, rounds,
             (struct capture_index_summary){.job_flags = PHYD_JOB_HAS_SLOT, .status = status});
}

FILE *log_line(uint64_t ms)
{
    uint64_t shown = scene.stamp == UPTIME_STAMP ? ms : wall_ms(ms);
    unsigned of_day = (unsigned)(shown % DAY_MS);
    fputs(scene.label, scene.log);
    if (scene.stamp == DAY_STAMP)
        fprintf(scene.log, "[%02u:%02u:%02u.%03u000] ", of_day / 3600000, of_day / 60000 % 60,
                of_day / 1000 % 60, of_day % 1000);
    else if (scene.stamp != NO_STAMP)
        fprintf(scene.log, "%" PRIu64 ".%03" PRIu64 "000 ", shown / 1000, shown % 1000);
    fputs("[NR_MAC] I ", scene.log);
    return scene.log;
}

void put_attempt(uint64_t ms, unsigned rnti, unsigned rounds, bool succeeds)
{
    fprintf(log_line(ms - 9), "%u.19 UE RA-RNTI 010b TC-RNTI %04x: initiating RA procedure\n",
            frame_at(ms - FRAME_MS), rnti);
    fprintf(log_line(ms - 5), "UE %04x: Msg3 scheduled at %u.%d (1.1 TDA 0) start 0 RBs %u\n", rnti,
            frame_at(ms), MSG3_SLOT, scene.prbs);
    for (; rounds > 1; rounds--, ms += FRAME_MS)
        fprintf(log_line(ms + 5),
                " 111: RA RNTI %04x CC_id 0 Scheduling retransmission of Msg3 in (%u,%d)\n", rnti,
                frame_at(ms + FRAME_MS), MSG3_SLOT);
    if (succeeds)
        fprintf(log_line(ms + 1), "%u.%d PUSCH with TC_RNTI 0x%04x received correctly\n",
                frame_at(ms), MSG3_SLOT, rnti);
    else
        fprintf(log_line(ms + 1), "UE %04x RA failed at state WAIT_Msg3 (Reached max)\n", rnti);
}

const char *result_of(const json_t *attempt)
{
    bool undetermined = strcmp(text_at(attempt, "verdict"), "undetermined") == 0;
    return text_at(attempt, undetermined ? "reason" : "verdict");
}

void assert_results(const char *options, int status, const char *expected)
{
    phyctl(status, "TZ=UTC replay --json --log gnb.log %s .", options);
    char *results;
    FILE *stream = open_memstream(&results, &(size_t){0});
    json_t *attempts = parse_lines(phyctl_out);
    for (size_t i = 0; i < json_array_size(attempts); i++)
        fprintf(stream, "%s ", result_of(json_array_get(attempts, i)));
    json_decref(attempts);
    fclose(stream);
    assert_string_equal(results, expected);
    free(results);
}

void assert_says(unsigned line, unsigned lines, const char *path, const char *part)
{
    assert_mentions(phyctl_json(line, lines), path, part);
}

void assert_conclusion(unsigned lines, const char *cause)
{
    assert_text_at(phyctl_json(lines - 1, lines), "conclusion/cause", cause);
}

void put_plugin_start(const char *client)
{
    fprintf(scene.log,
            "%s[PHYD] socket /run/phyd/0.sock, cell %s, timeout 2000 us, fallback on\n"
            "%s[PHYD] Msg3 rule: 8 PRBs, one layer, MCS up to 4\n",
            scene.label, client, scene.label);
}
