#include "daemon/policy/sequences.h"

#include <stdlib.h>

#include "proto/hash.h"
#include "proto/resident.h"

bool sequences_init(struct sequences *sequences, unsigned expected_members)
{
    sequences->bucket_count = expected_members;
    sequences->buckets = resident_alloc(expected_members * sizeof(struct sequence_member *));
    return sequences->buckets != NULL;
}

void sequences_destroy(struct sequences *sequences)
{
    free(sequences->buckets);
}

/* The link that points to the newest member of this one's sequence, or to NULL. */
static struct sequence_member **find(struct sequences *sequences,
                                     const struct sequence_member *member)
{
    struct sequence_member **link =
        &sequences->buckets[hash_pair(member->client, member->key) % sequences->bucket_count];
    while (*link && ((*link)->client != member->client || (*link)->key != member->key))
        link = &(*link)->next_in_bucket;
    return link;
}

bool sequence_join(struct sequences *sequences, struct sequence_member *member)
{
    struct sequence_member **link = find(sequences, member);
    struct sequence_member *predecessor = *link;
    member->successor = NULL;
    member->next_in_bucket = predecessor ? predecessor->next_in_bucket : NULL;
    *link = member;
    if (predecessor)
        predecessor->successor = member;
    return !predecessor;
}

struct sequence_member *sequence_leave(struct sequences *sequences, struct sequence_member *member)
{
    if (!member->successor)
        *find(sequences, member) = member->next_in_bucket;
    return member->successor;
}
