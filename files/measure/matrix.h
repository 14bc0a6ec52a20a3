/* What matrix.c asks of a library. Each function returns false on failure. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sizes {
    size_t public_key, secret_key;
    size_t output; /* The last ciphertext or signature. */
};

const char *library_version(void);
bool scheme_open(const char *name, bool *signs);
bool scheme_keygen(void);
/* Signs the message, or encapsulates a new secret. */
bool scheme_forward(const uint8_t *message, size_t length);
/* Verifies the last signature, or decapsulates the last secret and compares it. */
bool scheme_backward(const uint8_t *message, size_t length);
struct sizes scheme_sizes(void);
