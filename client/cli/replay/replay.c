/* phyctl replay: takes each input through its steps, and ends with the summary. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/bbdev/check.h"
#include "client/cli/commands.h"
#include "client/cli/export/export.h"
#include "client/cli/mac/pcap.h"
#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/replay/bbdev.h"
#include "client/cli/replay/inputs.h"
#include "client/cli/replay/log.h"
#include "client/cli/replay/report.h"
#include "client/cli/replay/verdict_count.h"
#include "client/cli/replay/window.h"
#include "client/cli/report.h"

struct replay {
    struct replay_options options;
    char *daemon_folder; /* the input, if none was named */
    struct replay_inputs inputs;
    struct replay_window window;
    struct replay_daemon daemon;
    struct session session; /* for bbdev files; with no connection, they run in this process */
    struct export export;
    struct pcap pcap;

    struct verdict_count verdicts; /* of captures and LLR files */
    unsigned vectors_passed, vectors_failed, refused;
    enum phyd_backend rerun_backend; /* of the daemon, once it has rerun something */
    int export_status;
};

/* One case */

static void add_to_pcap(struct pcap *pcap, const struct replay_case *item)
{
    const struct capture_round *last = replay_last_round(&item->capture);
    const struct diagnosis *diagnosis = &item->diagnosis;
    if (!item->diagnosed || !diagnosis->payload || last->job.kind != PHYD_LDPC_DECODE)
        return;
    struct pcap_block block = {.payload = diagnosis->payload,
                               .size = diagnosis->payload_bytes,
                               .realtime_ns = last->accepted.wall_ns,
                               .rnti = item->search.has_rnti ? item->search.rnti : last->job.rnti,
                               .has_slot = last->job.flags & PHYD_JOB_HAS_SLOT,
                               .frame = last->job.frame,
                               .slot = last->job.slot};
    if (diagnosis->scrambling.has_rnti)
        block.rnti = diagnosis->scrambling.rnti;
    pcap_add(pcap, &block);
}

static void export_and_tell(struct replay *replay, json_t *object)
{
    struct export *export = &replay->export;
    replay->export_status = output_write_all(export->pieces, export->piece_count);
    if (replay->export_status == STATUS_OK) {
        json_object_set_new(
            object, "export",
            json_pack("{s:O, s:O}", "files", export->files, "notes", export->notes));
        if (!common_options.json)
            replay_print_export(export->files, export->notes);
    }
}

/* False after a complaint. The files are made first, since only that tells all their names. */
static bool prepare_export(struct replay *replay, const struct replay_case *item)
{
    return !replay->options.export || export_case(&replay->export, item) == STATUS_OK;
}

/* Gives an examined case its verdict, by asking the daemon too. */
static void judge(struct replay *replay, struct replay_case *item)
{
    item->daemon = replay_daemon_check(&replay->daemon, item);
    if (item->daemon.outcome != DAEMON_SKIPPED)
        replay->rerun_backend = item->daemon.backend;
}

static void take_verdict(void *context, const struct replay_case *item)
{
    struct replay *replay = context;
    replay->verdicts.of[replay_verdict(item)]++;
    if (replay->options.pcap)
        add_to_pcap(&replay->pcap, item);
}

/* Takes an examined case to its end, and frees it. */
static void conclude(struct replay *replay, struct replay_case *item)
{
    judge(replay, item);
    take_verdict(replay, item);
    json_t *object = replay_json(item);
    if (!common_options.json)
        replay_print(item);
    if (replay->options.export)
        export_and_tell(replay, object);
    replay_case_free(item);
    if (common_options.json) {
        print_json(object);
        return;
    }
    json_decref(object);
    if (replay->inputs.count > 1)
        putchar('\n');
    fflush(stdout);
}

/* Counts input that was just complained of. It doesn't keep the other files from running. */
static void count_refusal(struct replay *replay, const char *path)
{
    replay->refused++;
    if (common_options.json)
        print_json(json_pack("{s:o, s:s, s:o}", "file", json_text(path), "result", "refused",
                             "error", json_text(last_complaint())));
}

/* Captures, bbdev files and folders */

/* Whatever else is printed waits for this, so that reports keep the order of their inputs. */
static void drain(struct replay *replay)
{
    for (struct replay_case *item; (item = replay_window_pop(&replay->window));)
        conclude(replay, item);
}

static void start_capture(struct replay *replay, const struct replay_input *input)
{
    while (replay_window_is_full(&replay->window))
        conclude(replay, replay_window_pop(&replay->window));
    char error[CAPTURE_ERROR_BYTES];
    struct replay_case *item = replay_case_of_capture(input->path, error);
    if (item && !prepare_export(replay, item)) {
        replay_case_free(item);
        count_refusal(replay, input->path);
    } else if (item) {
        item->search = replay->options.search;
        replay_window_push(&replay->window, item);
    } else if (!input->listed || access(input->path, F_OK) == 0) {
        drain(replay);
        complain("%s %s", input->path, error);
        count_refusal(replay, input->path);
    }
}

static int run_vector(struct replay *replay, const char *path)
{
    bool passed = false;
    int status =
        replay_bbdev(path, &replay->session, &replay->daemon, &replay->options.search, &passed);
    if (status == STATUS_OK)
        ++*(passed ? &replay->vectors_passed : &replay->vectors_failed);
    return status;
}

static int refuse(const struct replay_input *input)
{
    if (input->kind == REPLAY_LOG)
        return bad_input("%s is a log: for a gNB's, run phyctl replay --log %s [CAPTURE_FOLDER]",
                         input->path, input->path);
    if (input->error)
        return bad_input("can't read %s: %s", input->path, strerror(input->error));
    return bad_input("there is nothing to replay: %s holds no bbdev files (*.data) and no captures "
                     "(*" CAPTURE_SUFFIX ")",
                     input->path);
}

static void run_input(struct replay *replay, const struct replay_input *input)
{
    if (input->kind == REPLAY_CAPTURE) {
        start_capture(replay, input);
        return;
    }
    drain(replay);
    int status = input->kind == REPLAY_BBDEV ? run_vector(replay, input->path) : refuse(input);
    if (status == STATUS_BAD_INPUT)
        count_refusal(replay, input->path);
    else
        exit_unless_ok(status);
}

static void print_summary_json(const struct replay *replay)
{
    unsigned decoded = replay->verdicts.of[DIAGNOSIS_DECODES];
    unsigned failed = verdict_count_total(&replay->verdicts) - decoded;
    bool reran = replay->rerun_backend != PHYD_BACKEND_NONE;
    print_json(json_pack(
        "{s:i, s:i, s:i, s:s, s:b, s:o}", "passed", (int)(replay->vectors_passed + decoded),
        "failed", (int)(replay->vectors_failed + failed), "refused", (int)replay->refused,
        "backend",
        reran ? phyd_backend_name(replay->rerun_backend) : session_backend(&replay->session),
        "daemon", reran || replay->session.connection, "verdicts",
        verdict_count_json(&replay->verdicts)));
}

static void print_summary(const struct replay *replay)
{
    unsigned judged = verdict_count_total(&replay->verdicts);
    if (judged > 0) {
        printf("%u capture%s:\n", judged, plural(judged));
        verdict_count_print(&replay->verdicts);
    }
    if (judged > 0 && !replay_inputs_have(&replay->inputs, REPLAY_BBDEV)) {
        if (replay->refused > 0)
            printf("%u more refused\n", replay->refused);
        return;
    }
    printf("%u passed, %u failed", replay->vectors_passed, replay->vectors_failed);
    if (replay->refused > 0)
        printf(", %u refused", replay->refused);
    putchar('\n');
}

static int replay_files(struct replay *replay)
{
    const struct replay_inputs *inputs = &replay->inputs;
    if (inputs->count == 0 && inputs->filtered == 0)
        return bad_input("there is nothing to replay: an index holds no captures (it goes with "
                         "--log GNB_LOG)");
    if (inputs->count == 0)
        return bad_input("there is nothing to replay: --client and --since leave out the %u "
                         "capture%s",
                         inputs->filtered, plural(inputs->filtered));
    bool is_one_capture = inputs->count == 1 && inputs->items[0].kind == REPLAY_CAPTURE;
    if (replay->options.export && !is_one_capture)
        return bad_input("--export takes one capture, or the LLR files of one block, and not %s",
                         inputs->count > 1 ? "several inputs" : inputs->items[0].path);

    if (replay_inputs_have(inputs, REPLAY_BBDEV))
        exit_unless_ok(session_open_either(&replay->session, BBDEV_ARENA_BYTES, 1));
    for (unsigned i = 0; i < inputs->count; i++)
        run_input(replay, &inputs->items[i]);
    drain(replay);
    if (!is_one_capture)
        (common_options.json ? print_summary_json : print_summary)(replay);
    return STATUS_OK;
}

/* LLR files, and a gNB's log */

static int replay_llr_files(struct replay *replay)
{
    const struct replay_options *options = &replay->options;
    struct llr_rounds llrs;
    int status = llr_rounds_read(&llrs, &options->arguments, options->job.ldpc.coded_bits);
    struct replay_case *item =
        status == STATUS_OK ? replay_case_of_llrs(&llrs, &options->job) : NULL;
    free(llrs.llrs);
    if (item && prepare_export(replay, item)) {
        item->search = options->search;
        replay_examine(item);
        conclude(replay, item);
    } else {
        replay_case_free(item);
        count_refusal(replay, options->arguments.inputs.at[0]);
    }
    return STATUS_OK;
}

static void judge_attempt(void *context, struct replay_case *item)
{
    struct replay *replay = context;
    item->search = replay->options.search;
    if (item->witness.rnti) {
        item->search.has_rnti = true;
        item->search.rnti = item->witness.rnti;
    }
    replay_examine(item);
    judge(replay, item);
}

static int replay_gnb_log(struct replay *replay)
{
    const struct replay_options *options = &replay->options;
    return replay_log(&(struct replay_log_request){.path = options->log,
                                                   .inputs = options->arguments.inputs.at,
                                                   .input_count = options->arguments.inputs.count,
                                                   .client = options->filter.client,
                                                   .since_ns = options->filter.since_ns,
                                                   .judge = judge_attempt,
                                                   .take = take_verdict,
                                                   .context = replay});
}

/* The command */

static void find_inputs(struct replay *replay)
{
    struct block_arguments *arguments = &replay->options.arguments;
    const char *reason = NULL;
    if (arguments->inputs.count == 0 && (replay->daemon_folder = replay_daemon_folder(&reason))) {
        arguments->inputs = (struct arguments){&replay->daemon_folder, 1};
    }
    if (arguments->inputs.count == 0 && !replay->options.log)
        exit(bad_input(
            "there is nothing to replay: name captures, bbdev files or folders of them (%s)",
            reason));
    if (!replay->options.log && !replay->options.has_coding)
        replay_daemon_flush(arguments->inputs.at, arguments->inputs.count);
    for (unsigned i = 0; !replay->options.has_coding && i < arguments->inputs.count; i++)
        replay_inputs_add(&replay->inputs, arguments->inputs.at[i], &replay->options.filter);
    for (unsigned i = 0; i < replay->inputs.count; i++)
        exit_unless_ok(output_add_input(replay->inputs.items[i].path));
}

/* Before the daemon is flushed. What a folder holds is safe by its kind. */
static void check_outputs(const struct replay *replay)
{
    const struct replay_options *options = &replay->options;
    exit_unless_ok(output_add_inputs(options->arguments.inputs));
    exit_unless_ok(output_add_input(options->log));
    if (options->export)
        exit_unless_ok(export_check(&replay->export));
    if (options->pcap)
        exit_unless_ok(output_check("--pcap", options->pcap, FILE_PCAP));
}

static int finish_pcap(struct replay *replay)
{
    unsigned blocks = replay->pcap.blocks;
    int status =
        output_write(replay->options.pcap, replay->pcap.file.bytes, replay->pcap.file.size);
    if (status == STATUS_OK && !common_options.json)
        print_line("wrote %u payload%s to %s", blocks, plural(blocks), replay->options.pcap);
    return status;
}

static int status_of_counts(const struct replay *replay)
{
    if (replay->refused > 0 || replay->export_status != STATUS_OK)
        return STATUS_BAD_INPUT;
    bool all_decode =
        verdict_count_total(&replay->verdicts) == replay->verdicts.of[DIAGNOSIS_DECODES];
    return all_decode && replay->vectors_failed == 0 ? STATUS_OK : STATUS_FAILED;
}

/* A run that bad input left with no payload keeps an earlier pcap file. */
static int run(struct replay *replay)
{
    int status;
    bool ran;
    pcap_start(&replay->pcap);
    if (replay->options.log) {
        status = replay_gnb_log(replay);
        ran = status != STATUS_BAD_INPUT || replay->pcap.blocks > 0;
    } else {
        exit_unless_ok((replay->options.has_coding ? replay_llr_files : replay_files)(replay));
        status = status_of_counts(replay);
        ran = replay->refused == 0 || replay->pcap.blocks > 0;
    }
    memory_file_close(&replay->pcap.file);
    if (ran && replay->options.pcap && finish_pcap(replay) != STATUS_OK)
        return STATUS_BAD_INPUT;
    return status;
}

int command_replay(int argc, char **argv)
{
    struct replay replay = {0};
    replay_options_parse(argc, argv, &replay.options);
    replay.export.path = replay.options.export;
    check_outputs(&replay);
    find_inputs(&replay);
    int status = run(&replay);

    export_free(&replay.export);
    free(replay.pcap.file.bytes);
    session_close(&replay.session);
    session_close(&replay.daemon.session);
    replay_inputs_free(&replay.inputs);
    free(replay.daemon_folder);
    return status;
}
