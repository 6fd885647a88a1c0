#include "daemon/service/startup.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/control/server.h"
#include "daemon/exit_status.h"
#include "daemon/log.h"
#include "daemon/service/arguments.h"
#include "proto/descriptors.h"

/* Each queue holds two descriptors, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Before any thread exists, so that all inherit the mask. One that comes during start-up waits
 * for the server. */
static void block_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static int serve(struct config *config, const struct gpu_access *gpu, char *const argv[])
{
    /* Early, so that a second daemon is turned away before it disturbs the first one's GPU. */
    int folder_fd;
    if (!listener_may_take(config->socket) || !folder_open(config, &folder_fd))
        return EXIT_FAILURE;
    if (folder_fd >= 0)
        log_line("captures go to %s, in mode %s", config->capture_folder,
                 config_record_mode_name(config->record_mode));
    if (config->sources.faulty_client)
        log_warning("WARNING: --inject-fault is on: the results of the client that it "
                    "names will be wrong");

    raise_descriptor_limit();
    struct backend *backend = backend_choose(config, gpu, argv);
    int exit_status = server_run(config, backend, folder_fd);
    backend->ops->close(backend);
    return exit_status;
}

int startup_run(int argc, char **argv, const struct gpu_access *gpu)
{
    descriptors_occupy_standard();
    struct arguments arguments = arguments_parse(argc, argv);
    struct config config;
    char error[SETTINGS_ERROR_BYTES];
    if (!config_read(&config, &arguments.sources, error)) {
        log_error("%s", error);
        return EXIT_USAGE;
    }
    if (arguments.only_checks_config) {
        log_line("the settings are valid");
        return EXIT_SUCCESS;
    }

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a capture past RLIMIT_FSIZE is dropped, like one on a full disk */
    block_signals();
    log_start();
    int exit_status = serve(&config, gpu, argv);
    log_stop();
    return exit_status;
}
