/* BLAKE2s with a key, after RFC 7693, for a little-endian CPU. A unikernel has no library to take it from. */
#include <stdbool.h>
#include <string.h>

#include "payload.h"

enum { BLOCK_BYTES = 64, ROUNDS = 10 };

static const uint32_t initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                    0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
/* The order in which each round takes the block's words, as one hex digit for each. */
static const uint64_t word_orders[ROUNDS] = {
    0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8, 0x905724afe1bc683d,
    0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0,
};

static uint32_t rotate_right(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

static void compress(uint32_t state[8], const uint8_t *data, size_t size, uint32_t bytes_so_far, bool is_last) {
    uint32_t block[16] = {0}, work[16];
    memcpy(block, data, size);
    memcpy(work, state, sizeof initial);
    memcpy(work + 8, initial, sizeof initial);
    work[12] ^= bytes_so_far;
    if (is_last) work[14] = ~work[14];
    for (int round = 0; round < ROUNDS; round++) {
        /* Each of the four columns and the four diagonals is mixed in two steps. */
        for (int step = 0; step < 16; step++) {
            int lane = step / 2 % 4, slant = step / 8, is_second = step % 2;
            uint32_t *a = &work[lane], *b = &work[4 + (lane + slant) % 4];
            uint32_t *c = &work[8 + (lane + 2 * slant) % 4], *d = &work[12 + (lane + 3 * slant) % 4];
            *a += *b + block[word_orders[round] >> (60 - 4 * step) & 15];
            *d = rotate_right(*d ^ *a, is_second ? 8 : 16);
            *c += *d;
            *b = rotate_right(*b ^ *c, is_second ? 7 : 12);
        }
    }
    for (int index = 0; index < 8; index++) state[index] ^= work[index] ^ work[8 + index];
}

void keyed_blake2s(const uint8_t key[KEY_BYTES], const uint8_t *message, size_t size, uint8_t tag[TAG_BYTES]) {
    enum { SEQUENTIAL_MODE = 0x01010000 };
    uint32_t state[8];
    memcpy(state, initial, sizeof state);
    state[0] ^= SEQUENTIAL_MODE | KEY_BYTES << 8 | TAG_BYTES;
    compress(state, key, KEY_BYTES, BLOCK_BYTES, false);
    for (size_t done = 0; done < size; done += BLOCK_BYTES) {
        size_t length = size - done < BLOCK_BYTES ? size - done : BLOCK_BYTES;
        compress(state, message + done, length, BLOCK_BYTES + done + length, done + length == size);
    }
    memcpy(tag, state, TAG_BYTES);
}
