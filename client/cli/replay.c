#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/bbdev_check.h"
#include "client/cli/coding.h"
#include "client/cli/commands.h"
#include "client/cli/file.h"
#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

enum {
    OPTION_LOG = FIRST_LONG_OPTION
};

struct replay {
    struct block_arguments arguments;
    struct session session; /* with no connection, jobs run in this process */
    unsigned passed, failed, refused;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct replay *replay = state->input;
    if (key == OPTION_LOG)
        exit(bad_input("--log %s: this version replays only bbdev files, not captures or gNB logs",
                       text));
    return parse_block_argument(&replay->arguments, key, text, state);
}

/* The coding options are taken only to refuse them by name, so --help does not list them. */
static int parse_replay(int argc, char **argv, struct replay *replay)
{
    struct argp_option hidden[CODING_OPTIONS + 1] = {0};
    for (int i = 0; i < CODING_OPTIONS; i++) {
        hidden[i] = coding_argp.options[i];
        hidden[i].flags = OPTION_HIDDEN;
    }
    const struct argp hidden_coding = {.options = hidden, .parser = coding_argp.parser};
    const struct argp argp = {
        .options =
            (const struct argp_option[]){{"log", OPTION_LOG, "FILE", OPTION_HIDDEN, NULL, 0}, {0}},
        .parser = parse_option,
        .args_doc = "FILE_OR_FOLDER...",
        .doc =
            "Run LDPC test vectors of DPDK's test-bbdev, and compare the output, the status, the "
            "iteration count and the HARQ output with what each file expects.\v"
            "A folder stands for its *.data files. They run on the daemon if one can be "
            "reached, and otherwise, unless --socket is given, on this process's CPU kernels.\n\n"
            "Example:\n"
            "  phyctl replay dpdk/app/test-bbdev/test_vectors/ldpc_*.data",
        .children =
            (const struct argp_child[]){{.argp = &hidden_coding}, {.argp = &common_argp}, {0}},
    };
    parse_arguments(&argp, argc, argv, replay);

    for (int i = 0; i < CODING_OPTIONS; i++)
        if (replay->arguments.coding.given[i])
            return bad_input("--%s: this version replays only bbdev files, which carry their own "
                             "coding (phyctl decode reads LLR files)",
                             hidden[i].name);
    if (replay->arguments.input_count == 0)
        return bad_input("there is nothing to replay: name bbdev files, or folders of them");
    return STATUS_OK;
}

static int run_job(struct replay *replay, const struct phyd_job *job, struct timed_completion *done)
{
    if (replay->session.connection)
        return session_run(&replay->session, job, done);
    done->completion = local_run(job, replay->session.arena, BBDEV_ARENA_BYTES);
    return require_result(&done->completion);
}

static void print_result(const char *path, const struct bbdev_vector *vector,
                         const struct phyd_completion *completion, const json_t *differences)
{
    printf("%s  ", json_array_size(differences) == 0 ? "PASS" : "FAIL");
    print_text(path);
    if (vector->job.kind == PHYD_LDPC_DECODE_BLOCK) {
        bool failed_rightly = vector->expects_failure && completion->status != PHYD_OK;
        printf("  (%s%s, %u iteration%s)", phyd_status_name(completion->status),
               failed_rightly ? " as expected" : "", completion->ldpc.iterations,
               plural(completion->ldpc.iterations));
    }
    putchar('\n');
    for (size_t i = 0; i < json_array_size(differences); i++)
        printf("      %s\n", json_string_value(json_array_get(differences, i)));
}

static int replay_vector(struct replay *replay, const char *path, const struct bbdev_vector *vector)
{
    struct phyd_job job = bbdev_prepare(vector, replay->session.arena);
    struct timed_completion done;
    int status = run_job(replay, &job, &done);
    if (status != STATUS_OK)
        return status;

    json_t *differences = bbdev_differences(vector, &job, replay->session.arena, &done.completion);
    bool passed = json_array_size(differences) == 0;
    replay->passed += passed;
    replay->failed += !passed;
    if (common_options.json)
        print_json(json_pack("{s:o, s:s, s:s, s:i, s:O}", "file", json_text(path), "result",
                             passed ? "pass" : "fail", "status",
                             phyd_status_name(done.completion.status), "iterations",
                             done.completion.ldpc.iterations, "differences", differences));
    else
        print_result(path, vector, &done.completion, differences);
    json_decref(differences);
    return STATUS_OK;
}

/* Counts input that was just complained of. It doesn't keep the other files from running. */
static int count_refusal(struct replay *replay, const char *path)
{
    replay->refused++;
    if (common_options.json)
        print_json(json_pack("{s:o, s:s, s:o}", "file", json_text(path), "result", "refused",
                             "error", json_text(last_complaint())));
    return STATUS_OK;
}

static int replay_file(struct replay *replay, const char *path)
{
    struct bbdev_vector vector;
    int status = bbdev_read(path, &vector);
    if (status == STATUS_OK)
        status = replay_vector(replay, path, &vector);
    bbdev_free(&vector);
    return status == STATUS_BAD_INPUT ? count_refusal(replay, path) : status;
}

static int is_vector(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && has_extension(entry->d_name, ".data");
}

static int replay_folder(struct replay *replay, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_vector, versionsort);
    if (count < 0)
        complain("can't read %s: %s", folder, strerror(errno));
    if (count == 0)
        complain("%s holds no bbdev files, which are named *.data (this version replays no "
                 "captures)",
                 folder);
    int status = count <= 0 ? count_refusal(replay, folder) : STATUS_OK;

    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path;
        if (asprintf(&path, "%s%s%s", folder, separator, entries[i]->d_name) < 0)
            out_of_memory();
        if (status == STATUS_OK)
            status = replay_file(replay, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static int summarize(const struct replay *replay)
{
    if (common_options.json)
        print_json(json_pack("{s:i, s:i, s:i, s:s, s:b}", "passed", (int)replay->passed, "failed",
                             (int)replay->failed, "refused", (int)replay->refused, "backend",
                             session_backend(&replay->session), "daemon",
                             replay->session.connection != NULL));
    else if (replay->refused > 0)
        printf("%u passed, %u failed, %u refused\n", replay->passed, replay->failed,
               replay->refused);
    else
        printf("%u passed, %u failed\n", replay->passed, replay->failed);

    if (replay->refused > 0)
        return STATUS_BAD_INPUT;
    return replay->failed > 0 ? STATUS_FAILED : STATUS_OK;
}

int command_replay(int argc, char **argv)
{
    struct replay replay = {0};
    int status = parse_replay(argc, argv, &replay);
    if (status == STATUS_OK)
        status = session_open_either(&replay.session, BBDEV_ARENA_BYTES, 1);
    for (unsigned i = 0; status == STATUS_OK && i < replay.arguments.input_count; i++) {
        struct stat info;
        bool is_folder = stat(replay.arguments.inputs[i], &info) == 0 && S_ISDIR(info.st_mode);
        status = (is_folder ? replay_folder : replay_file)(&replay, replay.arguments.inputs[i]);
    }
    if (status == STATUS_OK)
        status = summarize(&replay);

    session_close(&replay.session);
    return status;
}
