/* Decides whether a payload may run. tests/integration/test_serverkernel.py fuzzes this file. */
#include "payload.h"

#include <stdbool.h>
#include <string.h>

/* Takes the same time wherever the tags differ. */
static bool are_tags_equal(const uint8_t *first, const uint8_t *second) {
    volatile uint8_t difference = 0;
    for (int index = 0; index < TAG_BYTES; index++) difference |= first[index] ^ second[index];
    return difference == 0;
}

enum verdict check_payload(const uint8_t *payload, size_t size, const uint8_t key[KEY_BYTES], uint64_t last_sequence,
                           struct payload_header *header) {
    if (size > sizeof *header + MOST_CODE_BYTES + TAG_BYTES) return OVERSIZED;
    if (size <= sizeof *header + TAG_BYTES) return MALFORMED;
    memcpy(header, payload, sizeof *header);
    if (memcmp(header->magic, "TASK", sizeof header->magic)) return MALFORMED;
    if (header->code_bytes != size - sizeof *header - TAG_BYTES) return MALFORMED;
    uint8_t tag[TAG_BYTES];
    keyed_blake2s(key, payload, size - TAG_BYTES, tag);
    if (!are_tags_equal(tag, payload + size - TAG_BYTES)) return NOT_AUTHENTIC;
    return header->sequence > last_sequence ? ACCEPTED : REPLAYED;
}
