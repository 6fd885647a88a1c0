#include "client/cli/diagnosis/shortlist.h"

/* Puts `item` in place of the root of a heap of `count`. */
static void sink(struct weighed *items, unsigned count, struct weighed item)
{
    unsigned at = 0;
    for (unsigned child = 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && items[child + 1].weight < items[child].weight;
        if (items[child].weight >= item.weight)
            break;
        items[at] = items[child];
        at = child;
    }
    items[at] = item;
}

void shortlist_offer(struct shortlist *list, float weight, uint32_t value)
{
    struct weighed item = {weight, value};
    if (!(weight > shortlist_floor(list)))
        return;
    if (list->count == list->capacity) {
        sink(list->items, list->count, item);
        return;
    }
    unsigned at = list->count++;
    for (; at > 0 && list->items[(at - 1) / 2].weight > weight; at = (at - 1) / 2)
        list->items[at] = list->items[(at - 1) / 2];
    list->items[at] = item;
}

void shortlist_sort(struct shortlist *list)
{
    for (unsigned count = list->count; count > 1; count--) {
        struct weighed lightest = list->items[0];
        sink(list->items, count - 1, list->items[count - 1]);
        list->items[count - 1] = lightest;
    }
}
