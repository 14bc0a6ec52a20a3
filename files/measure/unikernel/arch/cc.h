/* What lwIP asks of a port. */
#define LWIP_NO_CTYPE_H 1
#define LWIP_DONT_PROVIDE_BYTEORDER_FUNCTIONS
#define LWIP_NOASSERT
#define LWIP_PLATFORM_DIAG(message)
#define LWIP_PLATFORM_ASSERT(message) __builtin_trap()
