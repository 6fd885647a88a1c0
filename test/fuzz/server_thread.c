#include "test/fuzz/server_thread.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "daemon/control/server.h"
#include "daemon/recorder/folder.h"
#include "test/support/raw_client.h"

static struct {
    struct config config;
    struct backend *backend;
    int folder_fd;
    pthread_t thread;
} own;

static void *serve(void *nothing)
{
    if (server_run(&own.config, own.backend, own.folder_fd) != EXIT_SUCCESS)
        abort();
    return nothing;
}

static void stop(void)
{
    raise(SIGTERM);
    pthread_join(own.thread, NULL);
    own.backend->ops->close(own.backend);
    close(own.folder_fd);
}

/* True once its loop has taken a connection and closed it, so that no client is left over. */
static bool answers(void)
{
    struct sockaddr_un address;
    control_address(SERVER_THREAD_SOCKET, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    assert_true(fd >= 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        close(fd);
        return false;
    }
    shutdown(fd, SHUT_WR);
    raw_await_hang_up(fd);
    return true;
}

void server_thread_start(struct config config)
{
    own.config = config;
    strcpy(own.config.socket, SERVER_THREAD_SOCKET);
    strcpy(own.config.capture_folder, "server/captures");
    unsetenv("NOTIFY_SOCKET");
    assert_int_equal(mkdir("server", S_IRWXU), 0);
    assert_true(folder_open(&own.config, &own.folder_fd));

    char error[BACKEND_ERROR_BYTES];
    own.backend = backend_open_cpu(
        &(struct backend_options){.harq_bytes = BYTES_PER_MIB, .cpu_workers = 1}, error);
    if (!own.backend)
        fail_msg("%s", error);

    /* The server would take Ctrl-C for itself. */
    struct sigaction interrupt;
    sigaction(SIGINT, NULL, &interrupt);
    assert_int_equal(pthread_create(&own.thread, NULL, serve, NULL), 0);
    assert_eventually(answers());
    sigaction(SIGINT, &interrupt, NULL);
    atexit(stop);
}
