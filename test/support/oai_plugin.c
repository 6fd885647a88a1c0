#include "test/support/oai_plugin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

enum {
    LOG_BYTES = 1 << 20,
    PUSCH_CONTEXTS = 16,
};

static struct {
    pthread_mutex_t lock;
    FILE *stream;
    size_t length;
    char text[LOG_BYTES];
} recorded = {.lock = PTHREAD_MUTEX_INITIALIZER};

static ssize_t record(void *cookie, const char *text, size_t bytes)
{
    (void)cookie;
    pthread_mutex_lock(&recorded.lock);
    if (bytes < LOG_BYTES - recorded.length) {
        memcpy(recorded.text + recorded.length, text, bytes);
        recorded.length += bytes;
        recorded.text[recorded.length] = '\0';
    }
    pthread_mutex_unlock(&recorded.lock);
    return write(STDERR_FILENO, text, bytes);
}

void oai_log_clear(void)
{
    if (!recorded.stream) {
        recorded.stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = record});
        assert_non_null(recorded.stream);
        setvbuf(recorded.stream, NULL, _IONBF, 0);
        stderr = recorded.stream;
    }
    pthread_mutex_lock(&recorded.lock);
    recorded.length = 0;
    recorded.text[0] = '\0';
    pthread_mutex_unlock(&recorded.lock);
}

unsigned oai_log_count(const char *part)
{
    pthread_mutex_lock(&recorded.lock);
    unsigned count = occurrences(recorded.text, part);
    pthread_mutex_unlock(&recorded.lock);
    return count;
}

unsigned oai_log_number(const char *part)
{
    pthread_mutex_lock(&recorded.lock);
    const char *found = strstr(recorded.text, part);
    unsigned number = found ? (unsigned)strtoul(found + strlen(part), NULL, 10) : 0;
    pthread_mutex_unlock(&recorded.lock);
    assert_non_null(found);
    return number;
}

/* The loader takes two files for two libraries. Their names must differ too, so the descriptor
 * stays open. */
void *oai_open_library(const char *version)
{
    char name[64];
    snprintf(name, sizeof name, "libldpc%s.so", version);
    char *path = test_program(name);
    int original = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    assert_return_code(original, errno);
    int copy = memfd_create(name, MFD_CLOEXEC);
    assert_return_code(copy, errno);
    for (ssize_t sent; (sent = sendfile(copy, original, NULL, INT32_MAX));)
        assert_true(sent > 0);
    close(original);

    snprintf(name, sizeof name, "/proc/%d/fd/%d", (int)getpid(), copy);
    void *library = dlopen(name, RTLD_LAZY | RTLD_GLOBAL | RTLD_NODELETE);
    if (!library)
        fail_msg("%s", dlerror());
    return library;
}

void oai_find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    if (!address)
        fail_msg("%s", dlerror());
    memcpy(function, &address, sizeof address);
}

int32_t oai_invoke(void *library, const char *name)
{
    int32_t (*function)(void);
    oai_find(library, name, &function);
    return function();
}

static void clear_settings(void)
{
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "PHYD_OAI_", strlen("PHYD_OAI_")) != 0) {
            entry++;
            continue;
        }
        char name[128];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        assert_return_code(unsetenv(name), errno);
        entry = environ;
    }
}

void oai_configure(const char *socket, const char *settings)
{
    static int file = -1;
    if (file < 0)
        file = memfd_create("oai.conf", MFD_CLOEXEC);
    assert_return_code(ftruncate(file, 0), errno);
    assert_int_equal(pwrite(file, settings, strlen(settings), 0), strlen(settings));

    char text[64];
    clear_settings();
    setenv("PHYD_SOCKET", socket, true);
    snprintf(text, sizeof text, "/proc/self/fd/%d", file);
    setenv("PHYD_OAI_CONFIG", text, true);
    snprintf(text, sizeof text, "%d", TEST_PATIENCE_MS * 1000);
    if (!strstr(settings, "timeout_us"))
        setenv("PHYD_OAI_TIMEOUT_US", text, true);
}

struct oai_plugin oai_open(enum oai_layout layout)
{
    struct oai_plugin plugin = {.library = oai_open_library(oai_shapes[layout].version),
                                .layout = layout};
    oai_find(plugin.library, "nrLDPC_coding_decoder", &plugin.decoder);
    oai_find(plugin.library, "nrLDPC_coding_encoder", &plugin.encoder);
    return plugin;
}

int32_t oai_init(const struct oai_plugin *plugin)
{
    if (!oai_shapes[plugin->layout].is_flat)
        return oai_invoke(plugin->library, "nrLDPC_coding_init");
    int32_t (*init_2026)(int contexts);
    oai_find(plugin->library, "nrLDPC_coding_init", &init_2026);
    return init_2026(PUSCH_CONTEXTS);
}

struct oai_plugin oai_start(enum oai_layout layout, const char *socket, const char *format, ...)
{
    char settings[512] = "[plugin]\n";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings + strlen(settings), sizeof settings - strlen(settings), format, arguments);
    va_end(arguments);

    struct oai_plugin plugin = oai_open(layout);
    oai_configure(socket, settings);
    assert_int_equal(oai_init(&plugin), 0);
    return plugin;
}

void oai_stop(const struct oai_plugin *plugin)
{
    assert_int_equal(oai_invoke(plugin->library, "nrLDPC_coding_shutdown"), 0);
}

void oai_stop_with(const struct oai_plugin *plugin, unsigned by_daemon, unsigned in_process,
                   unsigned not_coded)
{
    char totals[128];
    snprintf(totals, sizeof totals, "blocks: %u by phyd, %u in this process, %u not coded",
             by_daemon, in_process, not_coded);
    unsigned before = oai_log_count(totals);
    oai_stop(plugin);
    if (oai_log_count(totals) != before + 1)
        fail_msg("the plugin should have logged \"%s\"", totals);
}

int32_t oai_decode(const struct oai_plugin *plugin, struct oai_block *blocks, unsigned count)
{
    struct oai_call call = oai_decode_call(plugin->layout, blocks, count);
    int32_t result = plugin->decoder(call.slot);
    oai_call_end(&call);
    return result;
}

int32_t oai_encode(const struct oai_plugin *plugin, struct oai_block *blocks, unsigned count)
{
    struct oai_call call = oai_encode_call(plugin->layout, blocks, count);
    int32_t result = plugin->encoder(call.slot);
    oai_call_end(&call);
    return result;
}

void oai_expect_stop(void (*action)(void *), void *argument, const char *advice)
{
    int output = memfd_create("output", MFD_CLOEXEC);
    fflush(NULL);
    pid_t child = fork();
    assert_return_code(child, errno);
    if (child == 0) {
        /* Otherwise cmocka would catch a crash, and run the other tests in this process. */
        signal(SIGSEGV, SIG_DFL);
        dup2(output, STDERR_FILENO);
        action(argument);
        _exit(EXIT_SUCCESS);
    }
    int status = child_wait(child);
    char text[2048] = "";
    assert_return_code(pread(output, text, sizeof text - 1, 0), errno);
    close(output);
    assert_contains(text, "[PHYD] wrong plugin, so this program stops: ");
    assert_contains(text, advice);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE);
}
