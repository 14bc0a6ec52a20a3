/* Usage: memory OPERATION SECONDS
 * Prints the bytes that an operation reads and writes, in millions a second.
 *
 * As in RAMspeed, "Copy Integer" and the like run in two processes, each with arrays of 32 MiB, and their speeds are added.
 * As in CacheBench, CacheRead and CacheWrite give the mean speed over arrays from 256 bytes to 64 KiB.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ARRAY_BYTES = 32 << 20, PROCESSES = 2 };
enum { SMALLEST_CACHE_ARRAY = 256, LARGEST_CACHE_ARRAY = 65536, SIZES_A_DOUBLING = 3, BYTES_BETWEEN_CLOCKS = 1 << 20 };

typedef void pass(void *restrict out, const void *restrict first, const void *restrict second, size_t bytes);

#define PASS(name, type, statement) \
    static void name(void *restrict to, const void *restrict first, const void *restrict second, size_t bytes) { \
        type *out = to; \
        const type *a = first, *b = second; \
        (void)a, (void)b; \
        for (size_t i = 0; i < bytes / sizeof(type); i++) statement; \
    }

PASS(copy_integer, unsigned long, out[i] = a[i])
PASS(scale_integer, unsigned long, out[i] = 77 * a[i])
PASS(add_integer, unsigned long, out[i] = a[i] + b[i])
PASS(triad_integer, unsigned long, out[i] = a[i] + 77 * b[i])
PASS(copy_float, double, out[i] = a[i])
PASS(scale_float, double, out[i] = 0.7 * a[i])
PASS(add_float, double, out[i] = a[i] + b[i])
PASS(cache_read, double, *out += a[i])
PASS(cache_write, double, out[i] = (double)bytes)

static const struct operation {
    const char *name;
    pass *run;
    int arrays;
} operations[] = {
    {"Copy Integer", copy_integer, 2}, {"Scale Integer", scale_integer, 2}, {"Add Integer", add_integer, 3},
    {"Triad Integer", triad_integer, 3}, {"Copy Float", copy_float, 2}, {"Scale Float", scale_float, 2},
    {"Add Float", add_float, 3}, {"CacheRead", cache_read, 1}, {"CacheWrite", cache_write, 1},
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Every page is written, so that no page fault is timed. */
static double *new_array(size_t bytes) {
    double *array = malloc(bytes);
    if (!array) perror("memory: error"), exit(1);
    for (size_t i = 0; i < bytes / sizeof *array; i++) array[i] = 1.5;
    return array;
}

static double speed(const struct operation *operation, size_t bytes, double seconds) {
    /* Through a volatile pointer, so that the compiler cannot drop or merge passes. */
    pass *volatile run = operation->run;
    double *out = new_array(bytes), *first = new_array(bytes), *second = new_array(bytes);
    double started = now(), elapsed, passes = 0;
    do {
        for (size_t done = 0; done < BYTES_BETWEEN_CLOCKS; done += bytes, passes++) run(out, first, second, bytes);
    } while ((elapsed = now() - started) < seconds);
    free(out), free(first), free(second);
    return passes * (double)bytes * operation->arrays / elapsed / 1e6;
}

static double cache_speed(const struct operation *operation, double seconds) {
    size_t sizes[64], count = 0;
    for (size_t power = SMALLEST_CACHE_ARRAY; power < LARGEST_CACHE_ARRAY; power *= 2)
        for (size_t step = 0; step < SIZES_A_DOUBLING; step++)
            sizes[count++] = (power + step * power / SIZES_A_DOUBLING) / sizeof(double) * sizeof(double);
    sizes[count++] = LARGEST_CACHE_ARRAY;
    double sum = 0;
    for (size_t index = 0; index < count; index++) sum += speed(operation, sizes[index], seconds / (double)count);
    return sum / (double)count;
}

static double memory_speed(const struct operation *operation, double seconds) {
    double *speeds = mmap(NULL, PROCESSES * sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), sum = 0;
    for (int index = 0; index < PROCESSES; index++)
        if (fork() == 0) speeds[index] = speed(operation, ARRAY_BYTES, seconds), exit(0);
    while (wait(NULL) > 0) continue;
    for (int index = 0; index < PROCESSES; index++) {
        if (speeds[index] <= 0) puts("@error a process was killed. The test needs 200 MB of free memory"), exit(1);
        sum += speeds[index];
    }
    return sum;
}

int main(int count, char **arguments) {
    for (size_t index = 0; count == 3 && index < sizeof operations / sizeof *operations; index++) {
        const struct operation *operation = &operations[index];
        if (strcmp(operation->name, arguments[1])) continue;
        printf("%s: %.3f\n", operation->name, (operation->arrays > 1 ? memory_speed : cache_speed)(operation, atof(arguments[2])));
        return 0;
    }
    fputs("memory: error: give an operation and the seconds\n", stderr);
    return 2;
}
