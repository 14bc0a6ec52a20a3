/* The rest of the C library, as far as lwIP and our programs use it. The declarations are the system's own. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unikernel.h"

/* Copies forwards, which memmove relies on. */
static void *copy_forwards(char *target, const char *source, size_t size) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        __builtin_memcpy(&word, source + at, sizeof word);
        __builtin_memcpy(target + at, &word, sizeof word);
    }
    for (; at < size; at++) target[at] = source[at];
    return target;
}

void *memcpy(void *target, const void *source, size_t size) { return copy_forwards(target, source, size); }

void *memmove(void *target, const void *source, size_t size) {
    if (target < source) return copy_forwards(target, source, size);
    while (size--) ((char *)target)[size] = ((const char *)source)[size];
    return target;
}

void *memset(void *target, int byte, size_t size) {
    while (size--) ((char *)target)[size] = byte;
    return target;
}

int memcmp(const void *first, const void *second, size_t size) {
    for (const uint8_t *left = first, *right = second; size--; left++, right++)
        if (*left != *right) return *left - *right;
    return 0;
}

char *strchr(const char *text, int wanted) {
    for (; *text != wanted; text++)
        if (!*text) return NULL;
    return (char *)text;
}

/* For atoll, atol and atoi: a decimal number with no sign. */
long long strtoll(const char *text, char **end, int base) {
    (void)end;
    long long number = 0;
    while (*text == ' ' || *text == '\n') text++;
    while (*text >= '0' && *text <= '9') number = number * base + (*text++ - '0');
    return number;
}

long strtol(const char *text, char **end, int base) { return strtoll(text, end, base); }

static char *print_number(char *out, uint64_t number, unsigned base, int least_digits) {
    if (number >= base || least_digits > 1) out = print_number(out, number / base, base, least_digits - 1);
    *out = "0123456789abcdef"[number % base];
    return out + 1;
}

/* Knows %02x, and %ld, %lld and %zu for numbers that are not negative. */
int sprintf(char *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *out = text;
    for (; *format; format++) {
        if (*format != '%') {
            *out++ = *format;
            continue;
        }
        while (!strchr("dux", *format)) format++;
        out = *format == 'x' ? print_number(out, va_arg(values, unsigned), 16, 2)
                             : print_number(out, va_arg(values, uint64_t), 10, 1);
    }
    va_end(values);
    *out = 0;
    return out - text;
}

ssize_t write(int descriptor, const void *data, size_t size) {
    (void)descriptor;
    for (size_t at = 0; at < size; at++) console_write(((const char *)data)[at]);
    return size;
}

void perror(const char *message) {
    while (*message) console_write(*message++);
    console_write('\n');
}

/* There are no signals, and all memory can be written and run. */
void (*signal(int number, void (*handler)(int)))(int) {
    (void)number, (void)handler;
    return SIG_DFL;
}

int mprotect(void *start, size_t size, int access) {
    (void)start, (void)size, (void)access;
    return 0;
}
