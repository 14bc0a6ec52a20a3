/* Runs the functions that a client sends to UDP port 7000 of a QEMU guest, one at a time.
 * Linked with the library OS, this is the serverkernel. The same file runs in the Linux VM, for comparison.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "payload.h"
#include "task.h"

/* The address 10.0.2.2, which QEMU gives to senders on the device's own loopback. Others keep their addresses. */
enum { PORT = 7000, DEVICE_LOOPBACK = 0x0a000202 };
/* Linux protects whole pages, which on Arm can be this large. */
enum { LARGEST_PAGE = 65536 };

static int udp;
static struct sockaddr_in client;

static uint64_t cpu_nanoseconds(void) {
    struct timespec time = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static size_t receive(void *buffer, size_t size) {
    for (;;) {
        socklen_t client_size = sizeof client;
        ssize_t length = recvfrom(udp, buffer, size, 0, (struct sockaddr *)&client, &client_size);
        if (length >= 0 && client.sin_addr.s_addr == htonl(DEVICE_LOOPBACK)) return length;
    }
}

static void reply(const void *data, size_t size) { sendto(udp, data, size, 0, (struct sockaddr *)&client, sizeof client); }

/* The key comes over the console, so it is in no file and on no command line. It is text, as a terminal needs. */
static int read_key(uint8_t key[KEY_BYTES]) {
    static const char prompt[] = "\nserverkernel: key?\n";
    if (write(STDOUT_FILENO, prompt, sizeof prompt - 1) < 0) return -1;
    for (int index = 0; index < KEY_BYTES; index++)
        if (read(STDIN_FILENO, &key[index], 1) != 1) return -1;
    return 0;
}

int main(int count, char **arguments) {
    (void)count, (void)arguments;
    static const struct calls calls = {cpu_nanoseconds, receive, reply};
    static _Alignas(LARGEST_PAGE) uint8_t code[LARGEST_PAGE];
    static uint8_t payload[65536], key[KEY_BYTES];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    udp = socket(AF_INET, SOCK_DGRAM, 0);
    if (read_key(key) || mprotect(code, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC) ||
        bind(udp, (struct sockaddr *)&address, sizeof address))
        return perror("serverkernel: error"), 1;

    for (uint64_t last_sequence = 0;;) {
        struct payload_header header;
        struct {
            uint64_t verdict;
            uint8_t result[MOST_RESULT_BYTES];
        } answer = {.verdict = check_payload(payload, receive(payload, sizeof payload), key, last_sequence, &header)};
        size_t result_bytes = 0;
        if (answer.verdict == ACCEPTED) {
            last_sequence = header.sequence;
            /* The same code stays as it is, and with it what the CPU or QEMU has cached. */
            if (memcmp(code, payload + sizeof header, header.code_bytes)) {
                memcpy(code, payload + sizeof header, header.code_bytes);
                __builtin___clear_cache((char *)code, (char *)code + header.code_bytes);
            }
            result_bytes = ((task_function *)code)(&calls, header.argument, answer.result);
        }
        reply(&answer, sizeof answer.verdict + result_bytes);
    }
}
