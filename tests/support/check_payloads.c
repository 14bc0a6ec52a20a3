/* Reads cases of KEY, LAST_SEQUENCE, SIZE and PAYLOAD, and writes each verdict as a byte.
 * A payload has an allocation of exactly its size, so that the sanitizer sees a read past its end.
 */
#include <stdio.h>
#include <stdlib.h>

#include "payload.h"

int main(void) {
    struct {
        uint8_t key[KEY_BYTES];
        uint64_t last_sequence, size;
    } head;
    while (fread(&head, sizeof head, 1, stdin)) {
        struct payload_header header;
        uint8_t *payload = malloc(head.size);
        if (fread(payload, 1, head.size, stdin) != head.size) return 1;
        putchar(check_payload(payload, head.size, head.key, head.last_sequence, &header));
        free(payload);
    }
    return 0;
}
