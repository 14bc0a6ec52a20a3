/* liboqs, for matrix.c. */
#include "matrix.h"

#include <oqs/oqs.h>
#include <stdlib.h>
#include <string.h>

static OQS_KEM *kem;
static OQS_SIG *sig;
static struct sizes sizes;
static uint8_t *public_key, *secret_key, *output, sent[64], received[64];

const char *library_version(void) { return "liboqs " OQS_VERSION_TEXT; }

bool scheme_open(const char *name, bool *signs) {
    OQS_init();
    if ((sig = OQS_SIG_new(name)))
        sizes = (struct sizes){sig->length_public_key, sig->length_secret_key, sig->length_signature};
    else if ((kem = OQS_KEM_new(name)) && kem->length_shared_secret <= sizeof sent)
        sizes = (struct sizes){kem->length_public_key, kem->length_secret_key, kem->length_ciphertext};
    else
        return false;
    *signs = sig;
    return (public_key = malloc(sizes.public_key)) && (secret_key = malloc(sizes.secret_key)) &&
           (output = malloc(sizes.output));
}

bool scheme_keygen(void) {
    return OQS_SUCCESS ==
           (sig ? OQS_SIG_keypair(sig, public_key, secret_key) : OQS_KEM_keypair(kem, public_key, secret_key));
}

bool scheme_forward(const uint8_t *message, size_t length) {
    return OQS_SUCCESS == (sig ? OQS_SIG_sign(sig, output, &sizes.output, message, length, secret_key)
                               : OQS_KEM_encaps(kem, output, sent, public_key));
}

bool scheme_backward(const uint8_t *message, size_t length) {
    if (sig) return OQS_SIG_verify(sig, message, length, output, sizes.output, public_key) == OQS_SUCCESS;
    return OQS_KEM_decaps(kem, received, output, secret_key) == OQS_SUCCESS && !memcmp(sent, received, sizeof sent);
}

struct sizes scheme_sizes(void) { return sizes; }
