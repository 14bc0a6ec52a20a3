/* Usage: botan2 CIPHER MILLISECONDS
 * Times a block cipher of Botan 2's library as `botan speed` does, and prints the figure in that program's words.
 */
#include <botan/ffi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BUFFER_BYTES = 1024, CALLS_BETWEEN_CLOCKS = 16 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    static uint8_t key[256], buffer[BUFFER_BYTES];
    botan_block_cipher_t cipher;
    size_t shortest_key, longest_key, key_step;
    if (count != 3 || botan_block_cipher_init(&cipher, arguments[1]) ||
        botan_block_cipher_get_keyspec(cipher, &shortest_key, &longest_key, &key_step) || longest_key > sizeof key ||
        botan_block_cipher_set_key(cipher, key, longest_key)) {
        puts("@error this Botan 2 lacks the cipher");
        return 1;
    }
    size_t blocks = sizeof buffer / (size_t)botan_block_cipher_block_size(cipher);
    double started = now(), seconds, bytes = 0;
    do {
        for (int call = 0; call < CALLS_BETWEEN_CLOCKS; call++, bytes += sizeof buffer)
            if (botan_block_cipher_encrypt_blocks(cipher, buffer, buffer, blocks)) return 1;
    } while ((seconds = now() - started) < atof(arguments[2]) / 1000);
    printf("@version %u.%u.%u\n", botan_version_major(), botan_version_minor(), botan_version_patch());
    printf("%s encrypt buffer size %d bytes: %.3f MiB/sec\n", arguments[1], BUFFER_BYTES, bytes / seconds / (1 << 20));
    return 0;
}
