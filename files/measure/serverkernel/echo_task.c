/* Sends the next `count` datagrams back. */
#include "task.h"

size_t task(const struct calls *calls, uint64_t count, void *result) {
    (void)result;
    for (char datagram[1500]; count > 0; count--) calls->reply(datagram, calls->receive(datagram, sizeof datagram));
    return 0;
}
