#include "daemon/control/client_hello.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void take_name(struct client *client, const char name[CONTROL_NAME_BYTES])
{
    memcpy(client->name, name, CONTROL_NAME_BYTES - 1);
    json_t *text = json_string(client->name);
    if (!text) {
        for (char *byte = client->name; *byte; byte++)
            if (*byte & 0x80)
                *byte = '?';
        text = json_string(client->name);
    }
    char *quoted = json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (quoted)
        snprintf(client->label, sizeof client->label, "%s (pid %d)", quoted, (int)client->pid);
    free(quoted);
    json_decref(text);
}

static void welcome(struct client *client)
{
    client->state = CLIENT_SERVED;
    if (!client->is_watcher)
        client_say(client, TOPIC_CONNECTED, "%s connected, with an arena of %" PRIu64 " bytes",
                   client->label, client->tenant.arena_bytes);
    client_grant(client, NULL);
}

static bool introduce_to_recorder(struct client *client)
{
    const char *faulty = client->server->config->sources.faulty_client;
    client->tenant.has_injected_fault = faulty && strcmp(faulty, client->name) == 0;
    struct recorded_client *recorded = client->recorded = malloc(sizeof *recorded);
    if (!recorded)
        return false;
    *recorded = (struct recorded_client){.connection = client->tenant.id,
                                         .pid = (uint32_t)client->pid,
                                         .has_injected_fault = client->tenant.has_injected_fault};
    memcpy(recorded->name, client->name, sizeof recorded->name);
    memcpy(recorded->label, client->label, sizeof recorded->label);
    if (recorded->has_injected_fault)
        client_say(client, TOPIC_FAULT_INJECTED,
                   "WARNING: --inject-fault names %s, so its results will be wrong", client->label);
    recorder_add_client(client->server->recorder, recorded);
    return true;
}

static void handle_attached(void *server, void *subject)
{
    (void)server;
    struct client *client = subject;
    const struct arena *arena = client->arena;
    client->state = CLIENT_SILENT;
    if (client->leaving) {
        client_continue_leaving(client);
    } else if (arena->error) {
        client_refuse(client, arena->error == -ENOMEM ? REFUSED_FAILURE : REFUSED_BAD_ARENA,
                      -arena->error, "can't attach an arena of %zu bytes: %s", arena->bytes,
                      strerror(-arena->error));
    } else if (!introduce_to_recorder(client)) {
        client_refuse(client, REFUSED_FAILURE, ENOMEM, "the daemon is out of memory");
    } else {
        client->tenant.arena = arena->base;
        client->tenant.arena_bytes = arena->bytes;
        welcome(client);
    }
}

static void attach_arena(struct client *client, uint64_t bytes, struct control_fds *fds)
{
    const char *flaw = fds->count == 1 ? arena_flaw(fds->fds[0], bytes)
                                       : "did not arrive as exactly one descriptor";
    if (flaw) {
        client_refuse(client, REFUSED_BAD_ARENA, EINVAL, "the arena %s", flaw);
        return;
    }
    client->on_attached = (struct letter){.handle = handle_attached, .subject = client};
    client->arena = arena_attach(client->server->arenas, fds->fds[0], bytes, &client->on_attached);
    if (!client->arena) {
        client_refuse(client, REFUSED_FAILURE, ENOMEM, "the daemon is out of memory");
        return;
    }
    fds->count = 0;
    client->state = CLIENT_ATTACHING;
}

void client_hello_answer(struct client *client, const struct control_request *hello,
                         struct control_fds *fds)
{
    ev_timer_stop(client->server->loop, &client->hello_timer);
    take_name(client, hello->name);
    client->tenant.priority = config_priority_of(client->server->config, client->name);
    if (!admit_client(client, hello->arena_bytes))
        return;
    if (hello->arena_bytes)
        attach_arena(client, hello->arena_bytes, fds);
    else
        welcome(client);
}
