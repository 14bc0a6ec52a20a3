/* Usage: suit hash NAME SECONDS | suit verify ALGORITHM SECONDS [SAMPLE]
 * Prints what verifying an update's signature costs, or a hash's speed.
 * A sample has three lengths, then a raw public key, a message and its COSE signature. With none, liboqs makes them.
 */
#include <malloc.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <oqs/oqs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KEY, MESSAGE, SIGNATURE, PAINT = 0xa5, MESSAGE_BYTES = 56, UPDATE_BYTES = 250000 };
static uint8_t part[3][8192], update[UPDATE_BYTES];
static uint32_t length[3];
static const char *name;
static const OQS_SIG *scheme;

/* glibc lets a program stand between its allocator and every library. */
extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
extern void *__libc_memalign(size_t, size_t), __libc_free(void *);
static long heap, most_heap;

static void *counted(void *block) {
    if ((heap += (long)malloc_usable_size(block)) > most_heap) most_heap = heap;
    return block;
}

static void *uncounted(void *block) { return heap -= (long)malloc_usable_size(block), block; }
void *malloc(size_t size) { return counted(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void *realloc(void *block, size_t size) { return counted(__libc_realloc(uncounted(block), size)); }
void *aligned_alloc(size_t alignment, size_t size) { return counted(__libc_memalign(alignment, size)); }
int posix_memalign(void **block, size_t alignment, size_t size) { return !(*block = aligned_alloc(alignment, size)); }
void free(void *block) { __libc_free(uncounted(block)); }

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

static int hash(void) { return EVP_Q_digest(NULL, name, NULL, update, sizeof update, part[0], NULL); }

static int verify_with_openssl(EVP_PKEY *key, const char *digest, const uint8_t *signature, size_t size) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    int is_valid = EVP_DigestVerifyInit_ex(context, NULL, digest, NULL, NULL, key, NULL) > 0 &&
                   EVP_DigestVerify(context, signature, size, part[MESSAGE], length[MESSAGE]) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    return is_valid;
}

static int verify_es256(void) {
    OSSL_PARAM fields[] = {OSSL_PARAM_utf8_string("group", "P-256", 5),
                           OSSL_PARAM_octet_string("pub", part[KEY], length[KEY]), OSSL_PARAM_END};
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
    EVP_PKEY *key = NULL;
    require(EVP_PKEY_fromdata_init(context) > 0 && EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, fields) > 0,
            "reading the key");
    EVP_PKEY_CTX_free(context);
    ECDSA_SIG *pair = ECDSA_SIG_new();
    uint8_t der[80], *end = der;
    ECDSA_SIG_set0(pair, BN_bin2bn(part[SIGNATURE], 32, NULL), BN_bin2bn(part[SIGNATURE] + 32, 32, NULL));
    i2d_ECDSA_SIG(pair, &end);
    ECDSA_SIG_free(pair);
    return verify_with_openssl(key, "SHA256", der, (size_t)(end - der));
}

/* From the key's bytes, as a device does once for each update. */
static int verify(void) {
    if (scheme)
        return scheme->verify(part[MESSAGE], length[MESSAGE], part[SIGNATURE], length[SIGNATURE], part[KEY]) == OQS_SUCCESS;
    if (!strcmp(name, "ES256")) return verify_es256();
    EVP_PKEY *key = EVP_PKEY_new_raw_public_key_ex(NULL, name, NULL, part[KEY], length[KEY]);
    return verify_with_openssl(key, NULL, part[SIGNATURE], length[SIGNATURE]);
}

static double seconds_each(int (*operation)(void), double seconds) {
    struct timespec start, now;
    require(operation(), name);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long count = 1;; count++) {
        require(operation(), name);
        clock_gettime(CLOCK_MONOTONIC, &now);
        double elapsed = (double)(now.tv_sec - start.tv_sec) + (double)(now.tv_nsec - start.tv_nsec) / 1e9;
        if (elapsed >= seconds) return elapsed / (double)count;
    }
}

/* Runs on a painted stack, and gives the most bytes of stack and heap that one verification took. */
static _Alignas(4096) uint8_t stack[1 << 20];

static void *print_memory(void *unused) {
    uint8_t *lowest = stack, *top = __builtin_frame_address(0);
    long before = most_heap = heap;
    require(verify(), name);
    while (*lowest == PAINT) lowest++;
    printf("verification memory: %ld\n", top - lowest + most_heap - before);
    return unused;
}

static void sign_here(void) {
    static uint8_t secret[8192];
    size_t size;
    length[KEY] = (uint32_t)scheme->length_public_key, length[MESSAGE] = MESSAGE_BYTES;
    require(OQS_SIG_keypair(scheme, part[KEY], secret) == OQS_SUCCESS &&
                OQS_SIG_sign(scheme, part[SIGNATURE], &size, part[MESSAGE], MESSAGE_BYTES, secret) == OQS_SUCCESS,
            "signing");
    length[SIGNATURE] = (uint32_t)size;
}

static void read_sample(FILE *file) {
    require(file && fread(length, sizeof length, 1, file), "reading the sample");
    for (int index = KEY; index <= SIGNATURE; index++)
        require(length[index] <= sizeof *part && fread(part[index], length[index], 1, file), "reading the sample");
}

int main(int count, char **arguments) {
    require(count >= 4, "reading the arguments");
    name = arguments[2];
    OQS_init();
    /* Any LMS scheme of liboqs takes its parameters from the key. */
    scheme = strcmp(name, "HSS-LMS") ? OQS_SIG_new(name) : OQS_SIG_STFL_new(OQS_SIG_STFL_alg_lms_sha256_h5_w4);
    printf("@version %s %s\n", scheme ? "liboqs" : "OpenSSL",
           scheme ? OQS_VERSION_TEXT : OpenSSL_version(OPENSSL_VERSION_STRING));
    if (!strcmp(arguments[1], "hash"))
        return printf("hashing: %.3f\n", UPDATE_BYTES / 1e6 / seconds_each(hash, atof(arguments[3]))) < 0;
    require(count > 4 || scheme, name);
    count > 4 ? read_sample(fopen(arguments[4], "rb")) : sign_here();
    part[MESSAGE][0] ^= 1;
    require(!verify(), "refusing a changed message");
    part[MESSAGE][0] ^= 1;
    printf("public key: %u\nsignature: %u\n", length[KEY], length[SIGNATURE]);
    printf("verification: %.3f\n", 1e6 * seconds_each(verify, atof(arguments[3])));
    pthread_attr_t attributes;
    pthread_t thread;
    require(!pthread_attr_init(&attributes) &&
                !pthread_attr_setstack(&attributes, memset(stack, PAINT, sizeof stack), sizeof stack) &&
                !pthread_create(&thread, &attributes, print_memory, NULL) && !pthread_join(thread, NULL),
            "starting a thread");
    return 0;
}
