/* A PUSCH's grant, and the metadata of a SigMF recording. */
#include "client/cli/local.h"
#include "client/cli/uplink/air.h"
#include "client/cli/uplink/grant.h"
#include "client/cli/uplink/iq.h"
#include "test/fuzz/fuzz.h"

/* Grants. The input's first byte gives the rounds, and whether the PUSCH is simulated. */

enum {
    ROUNDS = 4,
    MOST_RUN_PRBS = 12,
};

#define MSG3                                                                                       \
    "\"numerology\":1,\"rb_count\":3,\"symbols\":14,\"dmrs_symbol_mask\":\"0x804\",\"qm\":2,"
#define IDENTITY "\"rb_start\":1,\"rnti\":17921,\"n_id\":5,"

static void seed_grants(void)
{
    fuzz_seed_text("4{" MSG3 "\"tbs_bits\":56,\"hop_rb_start\":7,\"antennas\":2}");
    fuzz_seed_text("1{" MSG3 IDENTITY "\"slot\":[19,9],\"rv\":[0,2],\"target_rate_x1024\":120.5,"
                   "\"transform_precoding\":true,\"pusch_identity\":\"7\",\"group_hopping\":1}");
    fuzz_seed_text("0{" MSG3 IDENTITY "\"slot\":3,\"dmrs_scrambling_id\":1,\"tbs_bits\":288,"
                   "\"dmrs_type\":2,\"cdm_groups_no_data\":1,\"dmrs_ports\":3,\"ack_len\":2,"
                   "\"csi1_len\":7,\"csi2_len\":\"-\",\"alpha\":0.65,\"beta_ack\":2.5,"
                   "\"beta_csi1\":1.125,\"beta_csi2\":null,\"tbs_lbrm_bits\":400,\"ptrs\":0}");
    fuzz_seed_text("0{" MSG3 IDENTITY "\"slot\":0,\"dmrs_scrambling_id\":1,\"tbs_bits\":56,"
                   "\"carrier_prbs\":6,\"fft_points\":128,\"carrier_hz\":3.6e9,\"slot_start\":9,"
                   "\"window_advance\":4,\"name\":\"time\"}");
}

/* Whatever the reader accepts can be sent, and is never received as another payload. */
static void send_and_receive(struct phyd_job job)
{
    struct phyd_sizes sizes;
    assert_int_equal(phyd_job_sizes(&job, &sizes), PHYD_FIELD_NONE);
    if (job.pusch.carrier_prbs > MOST_RUN_PRBS || job.pusch.grid.points)
        return;
    job.input.bytes = job.output.offset = sizes.input_bytes;
    job.output.bytes = sizes.output_bytes;
    uint64_t arena_bytes = sizes.input_bytes + sizes.output_bytes;
    uint8_t *arena = zeroed(arena_bytes);
    static struct air air;
    if (!air.layers)
        air_open(&air, 0);
    air.channel.random = 1;
    uint8_t *payload = air_send_random(&air, &job, 30);
    air_receive(&air, &job, arena);
    struct phyd_completion done = job_run_alone(&air.cpu, &job, arena, arena_bytes);
    assert_true(job_has_result(&done));
    if (done.status == PHYD_OK)
        assert_memory_equal(arena + job.output.offset, payload, sizes.output_bytes);
    free(payload);
    free(arena);
}

static bool read_grant(struct fuzz_input input)
{
    uint8_t mode;
    fuzz_take(&input, &mode, sizeof mode);
    struct grant_use use = {
        .rounds = 1 + mode % ROUNDS, .is_simulated = mode & ROUNDS, .carrier_prbs = MOST_RUN_PRBS};
    struct grant grants[ROUNDS];
    struct key_file file;
    fuzz_put_file("grant.json", input);
    fuzz_listen();
    int status = keys_load("grant.json", &file);
    if (status == STATUS_OK)
        status = grant_read(&file, use, grants);
    for (unsigned round = 0; status == STATUS_OK && round < use.rounds; round++)
        status = grant_set_antennas(&file, &grants[round], 2, "the test");
    json_decref(file.object);
    if (!fuzz_was_accepted(status, "grant.json"))
        return false;
    for (unsigned round = 0; round < use.rounds; round++) {
        assert_int_equal(grants[round].job.pusch.tbs, grants[0].job.pusch.tbs);
        send_and_receive(grants[round].job);
    }
    return true;
}

/* SigMF */

enum {
    DATA_BYTES = 96
};

static void seed_metadata(void)
{
    fuzz_seed_text("{\"global\":{\"core:datatype\":\"ci16_le\",\"core:num_channels\":2,"
                   "\"core:sample_rate\":1.92e6},\"captures\":[{\"core:sample_start\":0}]}");
    fuzz_seed_text("{\"global\":{\"core:datatype\":\"cf64_be\"}}");
}

static bool read_metadata(struct fuzz_input input)
{
    static const uint8_t zeros[DATA_BYTES];
    fuzz_put_file("iq.sigmf-meta", input);
    fuzz_put_file("iq.sigmf-data", (struct fuzz_input){zeros, sizeof zeros});
    struct iq iq;
    fuzz_listen();
    int status = iq_open("iq.sigmf-data", &iq);
    if (status == STATUS_OK)
        status = iq_as_time(&iq, 1);
    bool accepted = fuzz_was_accepted(status, "iq.sigmf-");
    if (accepted) {
        uint64_t count = iq.antennas * iq.antenna_samples;
        assert_int_equal(count * 2 * iq.sigmf.numbers.number_bytes, DATA_BYTES);
        void *samples = zeroed(count * sample_bytes(iq.samples.format));
        assert_int_equal(iq_copy(&iq, 0, iq.antenna_samples, samples), STATUS_OK);
        free(samples);
    }
    iq_close(&iq);
    return accepted;
}

const struct fuzz_reader fuzz_readers[] = {
    {"grant", seed_grants, read_grant, 4000},
    {"sigmf", seed_metadata, read_metadata, 500},
};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
