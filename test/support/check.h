/* cmocka, after the headers that it needs, and what most tests want beside it. */
#ifndef TEST_SUPPORT_CHECK_H
#define TEST_SUPPORT_CHECK_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Never NULL. The caller frees it. */
static inline void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

/* `count` if there is none. */
static inline size_t first_difference(const uint8_t *a, const uint8_t *b, size_t count)
{
    size_t at = memcmp(a, b, count) == 0 ? count : 0;
    while (at < count && a[at] == b[at])
        at++;
    return at;
}

static inline unsigned occurrences(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

#endif
