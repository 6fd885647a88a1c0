/* Where jobs run. All memory, threads and kernels are made and warmed when a backend is opened. */
#ifndef DAEMON_BACKEND_H
#define DAEMON_BACKEND_H

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "daemon/policy/router.h"
#include "kernels/job/kind.h"

/* A sixteenth of the device. */
#define BACKEND_USUAL_RESERVE UINT_MAX

enum {
    BACKEND_ERROR_BYTES = 256,
    BACKEND_WARNINGS = 3,
    BACKEND_WORKERS_BESIDE = 2,    /* a device, unless more or fewer are asked for */
    BACKEND_URGENT_ROOM_SHARE = 8, /* one part in this many is for urgent jobs alone */
};

/* Where a pass waits and runs. Each route has its own queue, so a job that the backend refuses
 * holds up only its like. The dispatcher serves them in this order. */
enum route {
    ROUTE_GPU,      /* to its workers */
    ROUTE_GPU_DEEP, /* second passes */
    ROUTE_GPU_SLICED,
    ROUTE_GPU_LONG, /* before the first slice, so that none holds up the long jobs under way */
    ROUTE_CPU_DEEP,
    ROUTE_CPU,
    ROUTES,
};

struct backend_options {
    size_t harq_bytes;
    size_t weight_bytes;
    size_t room_bytes;         /* for job_services.rooms */
    size_t workspace_bytes;    /* on a device, for long jobs */
    const unsigned *fft_sizes; /* to plan */
    unsigned fft_size_count;
    unsigned cpu_workers; /* 0: choose by the processors available */
    enum isa isa;         /* which CPU kernels */
    bool routes;          /* the workers beside a device are to share its jobs */
    bool polls;           /* a device may keep workers waiting for the next job */
    unsigned cuda_device;
    unsigned urgent_multiprocessors; /* to reserve: 0, a number, or BACKEND_USUAL_RESERVE */
    uint64_t watchdog_ns; /* work that makes no progress for this long is a device fault */
};

struct backend {
    const struct backend_ops *ops;
    enum phyd_backend id;
    char description[160];                /* "NVIDIA H100 80GB HBM3", "avx2, 4 workers" */
    char driver[64];                      /* "550.54.15, CUDA 12.4"; empty with no GPU */
    char fault[256];                      /* why reap() failed */
    char warnings[BACKEND_WARNINGS][384]; /* what it opened without, and why; the rest are empty */
    unsigned urgent_multiprocessors;
    uint8_t *weight_memory; /* weight_bytes, which the host may read */
    size_t weight_bytes;
    uint8_t *harq_memory; /* harq_bytes that only its own tasks may address */
    size_t harq_bytes;
    struct job_rooms rooms; /* its own, as backend_room_space() gives them; none is taken */
    size_t device_bytes;    /* all device memory taken, the above included */
    /* Where starting jobs is slow: how long the caller may keep at it before it looks for urgent
     * ones, and for results. 0 for no limit. */
    uint64_t starting_ns;
    /* Becomes readable when, after may_sleep(), a job finishes; -1 if may_sleep() is never true. */
    int wake_fd;
    /* On a device's backend: the CPU workers beside it, which it opens and closes. They read its
     * weights, and need no arena attached. Else NULL. */
    struct backend *cpu;
    /* Set by backend_measure_costs(), if those workers end any job sooner. */
    bool routes;
    struct route_costs costs;
};

struct backend_ops {
    /* Lets jobs name a client's mapping. Slow, so never on the dispatcher thread; any other thread
     * may call them while jobs run. Returns 0 or a negative errno. */
    int (*attach_arena)(struct backend *backend, void *base, size_t bytes);
    /* After the last job on the arena was reaped, and before it is unmapped. It may wait for other
     * clients' running kernels. */
    void (*detach_arena)(struct backend *backend, void *base, size_t bytes);

    /* Optional: by a thread that takes over the calls below from the one that opened the
     * backend, while it is idle. A failure shows at the next reap(). */
    void (*adopt)(struct backend *backend);

    /* The rest belong to one thread at a time, and none blocks. */

    /* Takes a job that has begun, or returns false until reap() has made room. An idle backend
     * takes any job of its routes. */
    bool (*start)(struct backend *backend, struct job *job);
    /* Optional: a route for a pass that is not deep, of a job that need not have begun. All of a
     * job's routes are on one processor. Without it, ROUTE_CPU. */
    enum route (*route)(struct backend *backend, const struct job *job);
    /* Sets going all that was started, here or in the coming calls of reap(), and calls
     * backend_note_launch() for each. */
    void (*flush)(struct backend *backend);
    /* Returns jobs whose parts are all done, up to `capacity`; or -1 for a device fault, after
     * which no other job will be returned and the process must end. */
    int (*reap)(struct backend *backend, struct job **jobs, unsigned capacity);
    /* With jobs running: true if the caller may sleep on wake_fd instead of calling reap(). */
    bool (*may_sleep)(struct backend *backend);

    /* A count that rises as work advances. A backend with a `cpu` leaves it to that one, and
     * watches its device itself. */
    uint64_t (*steps)(struct backend *backend);

    /* Needed of a backend's `cpu`, after a device fault: returns once no worker can write any more,
     * even if one has hung. Only close() may follow. */
    void (*halt)(struct backend *backend);

    /* Both are needed of a `cpu` that jobs are routed to. The first wakes its workers, and keeps
     * them from sleeping before that time. The second counts those that would take a part with no
     * delay but for other parts. */
    void (*poll_until)(struct backend *backend, uint64_t until_ns);
    unsigned (*alert_workers)(struct backend *backend, uint64_t now_ns);

    /* Optional, on any thread: one of the threads that run its jobs, or false past the last. */
    bool (*worker)(struct backend *backend, unsigned index, pthread_t *thread);

    /* Optional: lets the system have a range of harq_memory, which then holds anything. */
    void (*discard_harq)(uint8_t *memory, size_t bytes);

    void (*close)(struct backend *backend);
};

static inline enum route backend_route(struct backend *backend, const struct job *job)
{
    return backend->ops->route ? backend->ops->route(backend, job) : ROUTE_CPU;
}

/* A backend with no `cpu` beside it is the CPU, whatever the route. */
static inline enum processor backend_processor(const struct backend *backend, enum route route)
{
    return backend->cpu && route < ROUTE_CPU_DEEP ? PROCESSOR_GPU : PROCESSOR_CPU;
}

/* NULL for the GPU of a backend that has none. */
static inline struct backend *backend_of(struct backend *backend, enum processor processor)
{
    if (processor == PROCESSOR_GPU)
        return backend->cpu ? backend : NULL;
    return backend->cpu ? backend->cpu : backend;
}

static inline struct harq_memory backend_harq_memory(struct backend *backend)
{
    const struct backend *cpu = backend_of(backend, PROCESSOR_CPU);
    return (struct harq_memory){{cpu->harq_memory, backend->harq_memory},
                                {cpu->harq_bytes, backend->cpu ? backend->harq_bytes : 0}};
}

static inline struct workspace backend_room_space(size_t bytes)
{
    return (struct workspace){.bytes = bytes, .urgent_bytes = bytes / BACKEND_URGENT_ROOM_SHARE};
}

static inline struct job_rooms backend_rooms(struct backend *backend)
{
    struct job_rooms rooms = backend->rooms;
    rooms.cpu = backend_of(backend, PROCESSOR_CPU)->rooms.cpu;
    return rooms;
}

/* A job may take many launches and passes. Its completion has the time of the first. */
static inline void backend_note_launch(struct job *job, uint64_t now_ns)
{
    if (!job->completion.launched_ns)
        job->completion.launched_ns = now_ns;
}

/* NULL, with the reason in `error`. A build without CUDA has the second too, and it says so. */
struct backend *backend_open_cpu(const struct backend_options *options,
                                 char error[BACKEND_ERROR_BYTES]);
struct backend *backend_open_cuda(const struct backend_options *options,
                                  char error[BACKEND_ERROR_BYTES]);

/* For a device that was opened with `options`: its `cpu`. */
struct backend *backend_open_cpu_beside(const struct backend_options *options,
                                        char error[BACKEND_ERROR_BYTES]);

/* Runs the known answers on an idle backend, before the dispatcher exists. They overwrite the
 * starts of its HARQ, weight and room memory, and skip the cases that those are too small for.
 * `options` are those that opened it. */
bool backend_selftest(struct backend *backend, const struct backend_options *options,
                      char error[BACKEND_ERROR_BYTES]);

/* Takes a job that has begun to its end on an idle backend, polling. Each pass runs on the job's
 * processor, or on the CPU if it prefers that. False on a device fault. */
bool backend_run_alone(struct backend *backend, struct job *job, struct job_services *services);

/* After the self-test, on a device that was opened with `routes`. Logs what it has measured. */
bool backend_measure_costs(struct backend *device, char error[BACKEND_ERROR_BYTES]);

#endif
