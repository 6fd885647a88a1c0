#include "daemon/service/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/exit_status.h"
#include "daemon/log.h"

static const char help[] =
    "Usage: phyd [--config FILE] [--instance-config FILE] [--check-config]\n"
    "            [--socket PATH] [--backend auto|cuda|cpu] [--device N]\n"
    "            [--capture-dir DIR]\n"
    "\n"
    "Runs 5G NR LDPC, PUSCH, PRACH, FFT, beamforming and OFDM jobs, and channel\n"
    "simulations, for other processes, on a GPU or on the CPU.\n"
    "\n"
    "  --config FILE      read settings from FILE; the options below override it\n"
    "  --instance-config FILE\n"
    "                     then read FILE too, if it exists\n"
    "  --check-config     only say whether the settings are valid\n"
    "  --socket PATH      where clients connect (default " CONTROL_DEFAULT_SOCKET "), unless\n"
    "                     systemd passes a socket\n"
    "  --backend NAME     cuda, cpu, or auto (the default): the GPU if there is one,\n"
    "                     and the CPU for the jobs that end sooner there\n"
    "  --device N         the CUDA device's number (default 0)\n"
    "  --capture-dir DIR  where failed jobs are kept (default $STATE_DIRECTORY/captures,\n"
    "                     or else ~/.local/state/phyd/captures)\n"
    "  --degraded REASON  serve on the CPU, and report that as a fault with this reason\n"
    "  --inject-fault CLIENT\n"
    "                     for tests: compute wrongly for the client of that name\n"
    "  --help             show this text\n"
    "  --version          show the version\n"
    "\n"
    "SIGHUP reloads the settings, and SIGTERM or SIGINT stops it. Exit status: 0 stopped,\n"
    "1 failed, 2 bad usage or configuration, 3 the backend can't be opened.\n";

static const struct option options[] = {
    {"config", required_argument, NULL, 'c'},
    {"instance-config", required_argument, NULL, 'n'},
    {"check-config", no_argument, NULL, 'k'},
    {"socket", required_argument, NULL, 's'},
    {"backend", required_argument, NULL, 'b'},
    {"device", required_argument, NULL, 'g'},
    {"capture-dir", required_argument, NULL, 'd'},
    {DEGRADED_OPTION, required_argument, NULL, 'r'},
    {"inject-fault", required_argument, NULL, 'i'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    {0},
};

static void take_option(struct arguments *arguments, int option, const char *value)
{
    struct config_sources *sources = &arguments->sources;
    switch (option) {
    case 'c':
        sources->file = value;
        break;
    case 'n':
        sources->instance_file = value;
        break;
    case 'k':
        arguments->only_checks_config = true;
        break;
    case 's':
        sources->socket = value;
        break;
    case 'b':
        sources->backend = value;
        break;
    case 'g':
        sources->device = value;
        break;
    case 'd':
        sources->capture_dir = value;
        break;
    case 'r':
        sources->degraded = value;
        break;
    case 'i':
        sources->faulty_client = value;
        break;
    case 'h':
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    case 'v':
        puts("phyd " PHYD_VERSION);
        exit(EXIT_SUCCESS);
    default:
        log_error("see phyd --help");
        exit(EXIT_USAGE);
    }
}

struct arguments arguments_parse(int argc, char **argv)
{
    struct arguments arguments = {0};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        take_option(&arguments, option, optarg);
    if (optind < argc) {
        log_error("unexpected argument '%s' (see phyd --help)", argv[optind]);
        exit(EXIT_USAGE);
    }
    return arguments;
}
