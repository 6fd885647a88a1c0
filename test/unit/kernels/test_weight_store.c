/* The weight store, against a model that keeps an owner for each grain of memory. */
#include "kernels/awgn/awgn.h"
#include "kernels/job/weight_store.h"
#include "test/support/check.h"

enum {
    GRAINS = 24,
    QUOTA_GRAINS = 12,
    CLIENTS = 3,
    IDS = 4,
    HOLDS = 16,
    STEPS = 100000,
};

struct version {
    struct weight_version *real;
    uint64_t serial;
    unsigned client, id, holders;
};

static uint8_t memory[GRAINS * WEIGHT_GRAIN_BYTES];
static struct weight_store *store;
static struct version versions[GRAINS]; /* by first grain */
static struct version *owners[GRAINS], *current[CLIENTS][IDS], *holds[HOLDS];
static uint64_t random_state = 1;
static unsigned accepted, over_quota, without_gap;

static unsigned below(unsigned limit)
{
    return (unsigned)(awgn_random(&random_state) % limit);
}

/* Frees what nothing refers to. Returns the grains of the client, or of all for CLIENTS. */
static unsigned grains_in_use(unsigned client)
{
    unsigned count = 0;
    for (unsigned grain = 0; grain < GRAINS; grain++) {
        const struct version *owner = owners[grain];
        if (owner && !owner->holders && current[owner->client][owner->id] != owner)
            owner = owners[grain] = NULL;
        count += owner && (client == CLIENTS || owner->client == client);
    }
    return count;
}

static bool has_gap(unsigned grains)
{
    unsigned run = 0;
    for (unsigned grain = 0; grain < GRAINS && run < grains; grain++)
        run = owners[grain] ? 0 : run + 1;
    return run == grains;
}

static struct version *replace(unsigned client, unsigned id)
{
    const struct phyd_weights upload = {
        .id = id, .ports = 1, .antennas = 5, .groups = (uint16_t)(1 + below(4096))};
    unsigned grains = (5U * 4 * upload.groups - 1) / WEIGHT_GRAIN_BYTES + 1;
    current[client][id] = NULL;
    bool in_quota = grains_in_use(client) + grains <= QUOTA_GRAINS;
    struct weight_version *real = weight_store_replace(store, client, &upload);
    assert_int_equal(real != NULL, in_quota && has_gap(grains));
    ++*(real ? &accepted : in_quota ? &without_gap : &over_quota);
    if (!real)
        return NULL;

    assert_false(real->is_whole);
    assert_memory_equal(&real->upload, &upload, sizeof upload);
    assert_int_equal(real->serial, accepted - 1);
    size_t first = (size_t)(real->values - memory) / WEIGHT_GRAIN_BYTES;
    assert_in_range(first, 0, GRAINS - grains);
    for (size_t grain = first; grain < first + grains; grain++) {
        assert_null(owners[grain]);
        owners[grain] = &versions[first];
    }
    real->is_whole = true;
    versions[first] = (struct version){real, real->serial, client, id, 1};
    return current[client][id] = &versions[first];
}

static struct version *hold(unsigned client, unsigned id)
{
    struct version *version = current[client][id];
    assert_ptr_equal(weight_store_hold(store, client, id), version ? version->real : NULL);
    if (version)
        version->holders++;
    return version;
}

static void let_go(struct version **held, bool spoils)
{
    struct version *version = *held;
    assert_int_equal(version->real->serial, version->serial);
    (spoils ? weight_store_spoil : weight_store_put)(store, version->real);
    version->holders--;
    if (spoils && current[version->client][version->id] == version)
        current[version->client][version->id] = NULL;
    *held = NULL;
}

static void drop_client(unsigned client)
{
    for (unsigned i = 0; i < HOLDS; i++)
        if (holds[i] && holds[i]->client == client)
            let_go(&holds[i], false);
    weight_store_drop_client(store, client);
    memset(current[client], 0, sizeof current[client]);
}

static void step(void)
{
    unsigned client = below(CLIENTS);
    unsigned id = below(IDS);
    unsigned choice = below(100);
    struct version **held = &holds[below(HOLDS)];
    if (choice == 0) {
        drop_client(client);
    } else if (choice < 10) {
        weight_store_forget(store, client, id);
        current[client][id] = NULL;
    } else if (*held) {
        let_go(held, choice < 20);
    } else {
        *held = choice % 2 ? replace(client, id) : hold(client, id);
    }
}

static void random_use_agrees_with_the_model(void **state)
{
    (void)state;
    store = weight_store_create(memory, sizeof memory, (size_t)QUOTA_GRAINS * WEIGHT_GRAIN_BYTES);
    for (unsigned i = 0; i < STEPS; i++) {
        step();
        assert_int_equal(weight_store_used_bytes(store),
                         grains_in_use(CLIENTS) * WEIGHT_GRAIN_BYTES);
    }
    assert_true(accepted > 1000 && over_quota > 1000 && without_gap > 1000);
    for (unsigned client = 0; client < CLIENTS; client++)
        drop_client(client);
    assert_int_equal(weight_store_used_bytes(store), 0);
    weight_store_destroy(store);
}

static void less_than_a_grain_holds_nothing(void **state)
{
    (void)state;
    store = weight_store_create(memory, WEIGHT_GRAIN_BYTES - 1, SIZE_MAX);
    assert_null(weight_store_replace(
        store, 1, &(struct phyd_weights){.ports = 1, .antennas = 1, .groups = 1}));
    weight_store_destroy(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_use_agrees_with_the_model),
        cmocka_unit_test(less_than_a_grain_holds_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
