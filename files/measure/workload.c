/* The workload of the playbook runtimes: a server that needs only POSIX sockets and clocks.
 *
 * With no argument it listens on port 7000 of every address, for an image that QEMU boots.
 * With a port it listens on 127.0.0.1, and ends when its standard input does.
 *
 * UDP: each datagram is sent back. TCP: a connection carries one letter, then data until the client shuts its side.
 *   r  Receive the data.                          Answer: BYTES
 *   s  Rows of USER,DATE,STEPS,...                Answer: USER MEAN WALL_NS CPU_NS, for the highest mean
 *   m  A count. MD5 of 16 NULs, fed back so often. Answer: HEX COUNT WALL_NS CPU_NS
 * The answer to a long request starts with a space.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { MOST_USERS = 256, LONG_REQUEST_BYTES = 1000 };
static char data[1 << 18];

static long long nanoseconds(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int mean_steps(char *answer) {
    struct { long long id, steps, days; } users[MOST_USERS] = {{0}}, *best = users;
    int count = 0;
    for (char *row = strchr(data, '\n'), *field; row && (field = strchr(row, ',')); row = strchr(field, '\n')) {
        long long id = atoll(row);
        int index = 0;
        while (index < count && users[index].id != id) index++;
        if (index == MOST_USERS || !(field = strchr(field + 1, ','))) break;
        count += index == count;
        users[index].id = id, users[index].steps += atoll(field + 1), users[index].days++;
    }
    for (int index = 0; index < count; index++)
        if (users[index].steps * best->days > best->steps * users[index].days) best = &users[index];
    return sprintf(answer, "%lld %lld", best->id, best->days ? best->steps / best->days : 0);
}

/* A load for the CPU, which protects nothing. It is here because a unikernel has no library to link. */
static void md5_chain(long count, uint32_t digest[4]) {
    static const uint32_t sines[64] = {
        0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
        0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
        0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
        0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
        0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
        0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
        0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
        0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
    };
    static const int shifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const int first[4] = {0, 1, 5, 0}, stride[4] = {1, 5, 3, 7};
    static const uint32_t start[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    uint32_t block[16] = {[4] = 0x80, [14] = 128};
    for (long left = count; left > 0; left--) {
        uint32_t a = start[0], b = start[1], c = start[2], d = start[3];
#pragma GCC unroll 64
        for (int step = 0; step < 64; step++) {
            int round = step / 16, shift = shifts[round][step % 4];
            uint32_t mixed[4] = {(b & c) | (~b & d), (b & d) | (c & ~d), b ^ c ^ d, c ^ (b | ~d)};
            uint32_t sum = a + mixed[round] + sines[step] + block[(first[round] + stride[round] * step) % 16];
            a = d, d = c, c = b, b += sum << shift | sum >> (32 - shift);
        }
        block[0] = start[0] + a, block[1] = start[1] + b, block[2] = start[2] + c, block[3] = start[3] + d;
    }
    memcpy(digest, block, 16);
}

static int md5_loop(char *answer) {
    uint32_t digest[4];
    long count = atol(data + 1);
    md5_chain(count, digest);
    for (int index = 0; index < 16; index++) sprintf(answer + 2 * index, "%02x", digest[index / 4] >> index % 4 * 8 & 255);
    return 32 + sprintf(answer + 32, " %ld", count);
}

/* Keeps as much of the request as `data` holds, and returns its whole length. */
static size_t read_request(int client) {
    static char rest[1 << 16];
    size_t total = 0, room = sizeof data - 1;
    for (ssize_t got; (got = total < room ? read(client, data + total, room - total) : read(client, rest, sizeof rest)) > 0;) {
        /* QEMU waits for the acknowledgement of its first segment, which lwIP delays by 250 ms unless it has data to send. */
        if (!total && got >= LONG_REQUEST_BYTES) send(client, " ", 1, 0);
        total += (size_t)got;
    }
    data[total < room ? total : room] = 0;
    return total;
}

static void serve(int client) {
    char answer[128];
    size_t total = read_request(client);
    int size = sprintf(answer, "%zu", total - !!total);
    if (*data == 's' || *data == 'm') {
        long long wall = nanoseconds(CLOCK_MONOTONIC), cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
        size = *data == 's' ? mean_steps(answer) : md5_loop(answer);
        cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
        size += sprintf(answer + size, " %lld %lld", nanoseconds(CLOCK_MONOTONIC) - wall, cpu);
    }
    send(client, answer, (size_t)size, 0);
    close(client);
}

int main(int count, char **arguments) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(count > 1 ? (uint16_t)atoi(arguments[1]) : 7000)};
    address.sin_addr.s_addr = htonl(count > 1 ? INADDR_LOOPBACK : INADDR_ANY);
    int tcp = socket(AF_INET, SOCK_STREAM, 0), udp = socket(AF_INET, SOCK_DGRAM, 0), yes = 1;
    setsockopt(tcp, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(udp, (struct sockaddr *)&address, sizeof address) || bind(tcp, (struct sockaddr *)&address, sizeof address) ||
        listen(tcp, 64))
        return perror("workload: error"), 1;
    signal(SIGPIPE, SIG_IGN);
    struct pollfd waits[] = {{tcp, POLLIN, 0}, {udp, POLLIN, 0}, {0, POLLIN, 0}};
    while (poll(waits, count > 1 ? 3 : 2, -1) >= 0 && !waits[2].revents) {
        if (waits[0].revents) serve(accept(tcp, NULL, NULL));
        socklen_t size = sizeof address;
        ssize_t got = waits[1].revents ? recvfrom(udp, data, sizeof data, 0, (struct sockaddr *)&address, &size) : -1;
        if (got >= 0) sendto(udp, data, (size_t)got, 0, (struct sockaddr *)&address, size);
    }
    return 0;
}
