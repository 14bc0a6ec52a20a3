/* What a client's function is compiled against. It can have no variables outside itself, and calls only through the table. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { MOST_RESULT_BYTES = 256 };

struct calls {
    uint64_t (*cpu_nanoseconds)(void);
    /* Waits for a datagram on the server's port, and returns its length. */
    size_t (*receive)(void *buffer, size_t size);
    /* Sends a datagram to the sender of the last one. */
    void (*reply)(const void *data, size_t size);
};

/* Returns the length of its result. */
typedef size_t task_function(const struct calls *calls, uint64_t argument, void *result);
task_function task;
