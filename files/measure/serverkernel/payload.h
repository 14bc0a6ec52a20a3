/* A payload is one datagram: this header in little-endian, the code, and a keyed BLAKE2s of both. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { KEY_BYTES = 32, TAG_BYTES = 32, MOST_CODE_BYTES = 16384 };

struct payload_header {
    char magic[4];
    uint32_t code_bytes;
    /* Higher than that of every payload that has run. */
    uint64_t sequence;
    uint64_t argument;
};

/* The server answers with this in eight bytes, and then the result. */
enum verdict { ACCEPTED, MALFORMED, OVERSIZED, NOT_AUTHENTIC, REPLAYED };

/* Fills in `header`, which can be trusted only if the payload is accepted. */
enum verdict check_payload(const uint8_t *payload, size_t size, const uint8_t key[KEY_BYTES], uint64_t last_sequence,
                           struct payload_header *header);

/* `size` must not be 0. */
void keyed_blake2s(const uint8_t key[KEY_BYTES], const uint8_t *message, size_t size, uint8_t tag[TAG_BYTES]);
