/* The POSIX socket calls that our programs make, on lwIP's callbacks.
 * A program gets one TCP listener, one accepted connection at a time, and one UDP socket. Every call blocks.
 */
#include <lwip/tcp.h>
#include <lwip/udp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unikernel.h"

enum { LISTENER = 3, DATAGRAM_SOCKET, CONNECTION };
enum { BACKLOG = 64 };

static struct connection {
    /* NULL once the peer has reset the connection. */
    struct tcp_pcb *pcb;
    struct pbuf *unread;
    bool has_ended;
} connections[BACKLOG], *accepted;
static unsigned arrived_count, closed_count;
static struct tcp_pcb *listener;

static struct udp_pcb *datagram_socket;
static struct pbuf *datagram;
static struct sockaddr_in datagram_sender;

static u16_t at_most_64_kib(size_t size) { return size > UINT16_MAX ? UINT16_MAX : size; }

static err_t on_data(void *context, struct tcp_pcb *pcb, struct pbuf *data, err_t error) {
    (void)pcb, (void)error;
    struct connection *connection = context;
    if (!data)
        connection->has_ended = true;
    else if (connection->unread)
        pbuf_cat(connection->unread, data);
    else
        connection->unread = data;
    return ERR_OK;
}

static void on_reset(void *context, err_t error) {
    (void)error;
    struct connection *connection = context;
    connection->pcb = NULL;
    connection->has_ended = true;
}

static err_t on_connection(void *context, struct tcp_pcb *pcb, err_t error) {
    (void)context;
    if (error || arrived_count - closed_count == BACKLOG) return ERR_MEM;
    struct connection *connection = &connections[arrived_count++ % BACKLOG];
    *connection = (struct connection){.pcb = pcb};
    tcp_arg(pcb, connection);
    tcp_recv(pcb, on_data);
    tcp_err(pcb, on_reset);
    return ERR_OK;
}

/* There is room for one datagram. Further ones wait in the card, unless the program is reading from TCP. */
static void on_datagram(void *context, struct udp_pcb *pcb, struct pbuf *data, const ip_addr_t *sender, u16_t port) {
    (void)context, (void)pcb;
    if (datagram) pbuf_free(datagram);
    datagram = data;
    datagram_sender = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = lwip_htons(port), .sin_addr = {sender->addr}};
}

int socket(int family, int type, int protocol) {
    (void)family, (void)protocol;
    if (type == SOCK_STREAM) {
        listener = tcp_new();
        return LISTENER;
    }
    datagram_socket = udp_new();
    udp_recv(datagram_socket, on_datagram, NULL);
    return DATAGRAM_SOCKET;
}

/* The only option that is ever set is SO_REUSEADDR, which a new machine does not need. */
int setsockopt(int socket, int level, int name, const void *value, socklen_t size) {
    (void)socket, (void)level, (void)name, (void)value, (void)size;
    return 0;
}

int bind(int socket, const struct sockaddr *address, socklen_t size) {
    (void)size;
    u16_t port = lwip_ntohs(((const struct sockaddr_in *)address)->sin_port);
    return socket == LISTENER ? tcp_bind(listener, IP_ADDR_ANY, port) : udp_bind(datagram_socket, IP_ADDR_ANY, port);
}

int listen(int socket, int backlog) {
    (void)socket, (void)backlog;
    listener = tcp_listen(listener);
    tcp_accept(listener, on_connection);
    return 0;
}

static bool is_ready(int socket) { return socket == LISTENER ? arrived_count != closed_count : datagram != NULL; }

int poll(struct pollfd *waits, nfds_t count, int timeout) {
    (void)timeout;
    for (;; network_poll()) {
        int ready = 0;
        for (nfds_t index = 0; index < count; index++) {
            waits[index].revents = is_ready(waits[index].fd) ? POLLIN : 0;
            ready += waits[index].revents != 0;
        }
        if (ready) return ready;
    }
}

int accept(int socket, struct sockaddr *peer, socklen_t *size) {
    (void)peer, (void)size;
    while (!is_ready(socket)) network_poll();
    accepted = &connections[closed_count % BACKLOG];
    return CONNECTION;
}

ssize_t read(int descriptor, void *buffer, size_t size) {
    if (descriptor == STDIN_FILENO) {
        *(char *)buffer = console_read();
        return 1;
    }
    while (!accepted->unread && !accepted->has_ended) network_poll();
    if (!accepted->unread) return 0;
    u16_t length = pbuf_copy_partial(accepted->unread, buffer, at_most_64_kib(size), 0);
    accepted->unread = pbuf_free_header(accepted->unread, length);
    if (accepted->pcb) tcp_recved(accepted->pcb, length);
    return length;
}

/* Sends no more than lwIP's buffer holds, which is several times the longest answer. */
ssize_t send(int socket, const void *data, size_t size, int flags) {
    (void)socket, (void)flags;
    if (!accepted->pcb || tcp_write(accepted->pcb, data, at_most_64_kib(size), TCP_WRITE_FLAG_COPY)) return -1;
    tcp_output(accepted->pcb);
    return size;
}

int close(int socket) {
    (void)socket;
    if (accepted->pcb) {
        tcp_recv(accepted->pcb, NULL);
        tcp_err(accepted->pcb, NULL);
        if (tcp_close(accepted->pcb)) tcp_abort(accepted->pcb);
    }
    if (accepted->unread) pbuf_free(accepted->unread);
    closed_count++;
    return 0;
}

ssize_t recvfrom(int socket, void *buffer, size_t size, int flags, struct sockaddr *sender, socklen_t *sender_size) {
    (void)flags, (void)sender_size;
    while (!is_ready(socket)) network_poll();
    u16_t length = pbuf_copy_partial(datagram, buffer, at_most_64_kib(size), 0);
    *(struct sockaddr_in *)sender = datagram_sender;
    pbuf_free(datagram);
    datagram = NULL;
    return length;
}

ssize_t sendto(int socket, const void *data, size_t size, int flags, const struct sockaddr *peer, socklen_t peer_size) {
    (void)socket, (void)flags, (void)peer_size;
    const struct sockaddr_in *address = (const struct sockaddr_in *)peer;
    struct pbuf *outgoing = pbuf_alloc(PBUF_TRANSPORT, at_most_64_kib(size), PBUF_RAM);
    if (!outgoing) return -1;
    pbuf_take(outgoing, data, outgoing->tot_len);
    err_t error = udp_sendto(datagram_socket, outgoing, &(ip_addr_t){address->sin_addr.s_addr}, lwip_ntohs(address->sin_port));
    pbuf_free(outgoing);
    return error ? -1 : (ssize_t)size;
}
