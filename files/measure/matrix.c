/* Usage: matrix ALGORITHM SECONDS
 * Prints one algorithm's sizes in bytes, peak memory in KiB, and mean microseconds for each operation.
 * liboqs's own tools sign one size of message, and know neither memory nor the classical algorithms.
 */
#include "matrix.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The size that speed_sig signs. */
#define SHORT_MESSAGE 50

static uint8_t message[1000000];
static double seconds;

static void require(bool succeeded, const char *what) {
    if (!succeeded) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool keygen(const uint8_t *unused, size_t length) {
    (void)unused, (void)length;
    return scheme_keygen();
}

static void timed(const char *name, const char *size, bool (*operation)(const uint8_t *, size_t), size_t length) {
    double started = now(), elapsed;
    long count = 0;
    do {
        require(operation(message, length), name);
        count++;
    } while ((elapsed = now() - started) < seconds);
    printf("%s%s: %.3f\n", name, size, 1e6 * elapsed / (double)count);
}

/* getrusage would count the shell that started this. */
static void print_peak_memory(void) {
    char line[256];
    long kibibytes;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (sscanf(line, "VmHWM: %ld", &kibibytes) == 1) printf("peak memory: %ld\n", kibibytes);
    if (status) fclose(status);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        size_t length;
    } messages[] = {{" 1 kB", 1000}, {" 10 kB", 10000}, {" 100 kB", 100000}, {" 1 MB", 1000000}};
    bool signs;
    require(count == 3, "reading ALGORITHM SECONDS");
    seconds = atof(arguments[2]);
    printf("@version %s\n", library_version());
    if (!scheme_open(arguments[1], &signs)) {
        printf("@error %s has no %s on this device\n", library_version(), arguments[1]);
        return 1;
    }
    require(scheme_keygen() && scheme_forward(message, SHORT_MESSAGE) && scheme_backward(message, SHORT_MESSAGE),
            "the first round");
    print_peak_memory();
    struct sizes sizes = scheme_sizes();
    printf("public key: %zu\nsecret key: %zu\n", sizes.public_key, sizes.secret_key);
    printf("%s: %zu\n", signs ? "signature" : "ciphertext", sizes.output);

    memset(message, 0x5a, sizeof message);
    timed("keygen", "", keygen, 0);
    timed(signs ? "sign" : "encaps", "", scheme_forward, SHORT_MESSAGE);
    timed(signs ? "verify" : "decaps", "", scheme_backward, SHORT_MESSAGE);
    for (size_t index = 0; signs && index < sizeof messages / sizeof *messages; index++) {
        timed("sign", messages[index].name, scheme_forward, messages[index].length);
        timed("verify", messages[index].name, scheme_backward, messages[index].length);
    }
    return 0;
}
