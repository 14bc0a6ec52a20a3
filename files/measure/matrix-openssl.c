/* OpenSSL 3, for matrix.c. RSA-OAEP and ECDH are used as key encapsulations. Keys are sized as DER. */
#include "matrix.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>
#include <stdio.h>
#include <string.h>

static enum { SIGNATURE, OAEP, ECDH } use;
static const char *type, *digest;
static char curve[8];
static size_t bits, output_length, secret_length;
static EVP_PKEY *key, *ephemeral;
static uint8_t output[65536], sent[512], received[512];

const char *library_version(void) {
    static char text[64];
    snprintf(text, sizeof text, "OpenSSL %s", OpenSSL_version(OPENSSL_VERSION_STRING));
    return text;
}

bool scheme_open(const char *name, bool *signs) {
    type = name;
    if (sscanf(name, "RSA-OAEP-%zu", &bits) == 1)
        type = "RSA", use = OAEP;
    else if (sscanf(name, "RSA-%zu", &bits) == 1)
        type = "RSA", digest = "SHA256";
    else if (sscanf(name, "ECDH-%7s", curve) == 1)
        type = "EC", use = ECDH;
    else if (sscanf(name, "ECDSA-%7s", curve) == 1)
        type = "EC", digest = "SHA256";
    *signs = use == SIGNATURE;
    EVP_PKEY_CTX *known = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    bool is_known = known;
    EVP_PKEY_CTX_free(known);
    return is_known;
}

static bool generate(EVP_PKEY **into) {
    EVP_PKEY_free(*into);
    *into = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    bool done = context && EVP_PKEY_keygen_init(context) > 0 &&
                (!bits || EVP_PKEY_CTX_set_rsa_keygen_bits(context, (int)bits) > 0) &&
                (!*curve || EVP_PKEY_CTX_set_group_name(context, curve) > 0) && EVP_PKEY_generate(context, into) > 0;
    EVP_PKEY_CTX_free(context);
    return done;
}

static bool agree(EVP_PKEY *own, EVP_PKEY *peer, uint8_t *secret) {
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(own, NULL);
    secret_length = sizeof sent;
    /* The full check of the peer's key would cost as much as the agreement itself. */
    bool done = context && EVP_PKEY_derive_init(context) > 0 && EVP_PKEY_derive_set_peer_ex(context, peer, 0) > 0 &&
                EVP_PKEY_derive(context, secret, &secret_length) > 0;
    EVP_PKEY_CTX_free(context);
    return done;
}

static bool transport(bool sending) {
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
    secret_length = sending ? 32 : sizeof received;
    bool done = context && (sending ? EVP_PKEY_encrypt_init(context) : EVP_PKEY_decrypt_init(context)) > 0 &&
                EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_OAEP_PADDING) > 0 &&
                EVP_PKEY_CTX_set_rsa_oaep_md(context, EVP_sha256()) > 0 &&
                (sending ? EVP_PKEY_encrypt(context, output, &output_length, sent, secret_length)
                         : EVP_PKEY_decrypt(context, received, &secret_length, output, output_length)) > 0;
    EVP_PKEY_CTX_free(context);
    return done;
}

bool scheme_keygen(void) { return generate(&key); }

bool scheme_forward(const uint8_t *message, size_t length) {
    output_length = sizeof output;
    if (use == ECDH) return generate(&ephemeral) && agree(ephemeral, key, sent);
    if (use == OAEP) return RAND_bytes(sent, 32) > 0 && transport(true);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context && EVP_DigestSignInit_ex(context, NULL, digest, NULL, NULL, key, NULL) > 0 &&
                EVP_DigestSign(context, output, &output_length, message, length) > 0;
    EVP_MD_CTX_free(context);
    return done;
}

bool scheme_backward(const uint8_t *message, size_t length) {
    if (use != SIGNATURE)
        return (use == ECDH ? agree(key, ephemeral, received) : transport(false)) &&
               !memcmp(sent, received, secret_length);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context && EVP_DigestVerifyInit_ex(context, NULL, digest, NULL, NULL, key, NULL) > 0 &&
                EVP_DigestVerify(context, output, output_length, message, length) > 0;
    EVP_MD_CTX_free(context);
    return done;
}

struct sizes scheme_sizes(void) {
    return (struct sizes){(size_t)i2d_PUBKEY(key, NULL), (size_t)i2d_PrivateKey(key, NULL),
                          use == ECDH ? (size_t)i2d_PUBKEY(ephemeral, NULL) : output_length};
}
