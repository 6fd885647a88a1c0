#include "daemon/cuda/slice_order.h"

static bool is_background(const struct job *job)
{
    return job->served_class == PHYD_CLASS_BACKGROUND;
}

static bool is_urgent(const struct job *job)
{
    return job && job->served_class == PHYD_CLASS_URGENT;
}

void slice_order_job_starts(struct slice_order *order, const struct job *job)
{
    order->pressing_jobs += !is_background(job);
}

void slice_order_job_ends(struct slice_order *order, const struct job *job, uint64_t now_ns)
{
    if (is_background(job))
        return;
    order->pressing_jobs--;
    order->expected_until_ns = now_ns + TRAFFIC_MEMORY_NS;
}

bool slice_order_expects_traffic(const struct slice_order *order, uint64_t now_ns)
{
    return order->pressing_jobs || now_ns < order->expected_until_ns;
}

bool slice_order_expects_slices(const struct slice_order *order, uint64_t now_ns)
{
    return now_ns < order->slices_expected_until_ns;
}

static bool has_gap(const struct slice_order *order, uint64_t last_ns, uint64_t now_ns)
{
    return !order->pressing_jobs || now_ns - last_ns >= SLICE_PATIENCE_NS;
}

bool slice_order_lets_queue(const struct slice_order *order, const struct job *job, uint64_t now_ns)
{
    if (!is_background(job) || !slice_order_expects_traffic(order, now_ns))
        return true;
    bool fits = !order->queued_parts || order->queued_parts + job->parts <= GAP_QUEUED_PARTS;
    return fits && has_gap(order, order->queued_ns, now_ns);
}

void slice_order_queued(struct slice_order *order, const struct job *job, uint64_t now_ns)
{
    if (!is_background(job))
        return;
    order->queued_parts += job->parts;
    order->queued_ns = now_ns;
}

void slice_order_dequeued(struct slice_order *order, const struct job *job)
{
    if (is_background(job))
        order->queued_parts -= job->parts;
}

bool slice_order_has_place(const struct slice_order *order, const struct job *job, bool is_newcomer)
{
    return order->class_jobs[job->served_class] < SLICED_CLASS_JOBS ||
           (is_newcomer && !order->extra);
}

/* No deadline is 0, which wraps to the latest. */
static bool goes_before(const struct job *a, const struct job *b)
{
    if (a->served_class != b->served_class)
        return class_rank(a->served_class) < class_rank(b->served_class);
    return !is_background(a) && a->request.deadline_ns - 1 < b->request.deadline_ns - 1;
}

void slice_order_add(struct slice_order *order, struct job *job)
{
    if (order->class_jobs[job->served_class] < SLICED_CLASS_JOBS)
        order->class_jobs[job->served_class]++;
    else
        order->extra = job;
    job->run.parts_started = job->run.parts_done = 0;
    struct job **link = &order->waiting;
    while (*link && !goes_before(job, *link))
        link = &(*link)->run.next;
    job->run.next = *link;
    *link = job;
}

struct job *slice_order_next(const struct slice_order *order, bool has_background_lane,
                             uint64_t now_ns)
{
    struct job *first = order->waiting, *urgent = is_urgent(first) ? first : NULL;
    if (urgent && (order->urgent_streak < FLOOD_SLICES || order->urgent_streak % FLOOD_PERIOD))
        return urgent;
    while (is_urgent(first))
        first = first->run.next;
    struct job *background = first;
    while (background && !is_background(background))
        background = background->run.next;
    if (background && has_gap(order, order->background_launched_ns, now_ns) && has_background_lane)
        return background;
    return first && !is_background(first) ? first : urgent;
}

unsigned slice_order_take(struct slice_order *order, struct job *job, uint64_t now_ns)
{
    if (is_background(job))
        order->background_launched_ns = now_ns;
    order->slices_expected_until_ns = now_ns + TRAFFIC_MEMORY_NS;
    if (job->run.parts_started + 1 == job->parts) {
        struct job **link = &order->waiting;
        while (*link != job)
            link = &(*link)->run.next;
        *link = job->run.next;
    }
    order->urgent_streak = is_urgent(order->waiting) ? order->urgent_streak + 1 : 0;
    return job->run.parts_started++;
}

bool slice_order_finish(struct slice_order *order, struct job *job)
{
    if (++job->run.parts_done < job->parts)
        return false;
    if (order->extra == job)
        order->extra = NULL;
    else
        order->class_jobs[job->served_class]--;
    return true;
}
