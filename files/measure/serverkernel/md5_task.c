/* Hashes `count` times with the workload's own code. The result is the digest, then the CPU time in nanoseconds. */
#include "../workload.c"
#include "task.h"

size_t task(const struct calls *calls, uint64_t count, void *result) {
    struct {
        uint32_t digest[4];
        uint64_t nanoseconds;
    } *found = result;
    uint64_t started = calls->cpu_nanoseconds();
    md5_chain((long)count, found->digest);
    found->nanoseconds = calls->cpu_nanoseconds() - started;
    return sizeof *found;
}
