/* Drives QEMU's virtio-net-pci through its legacy interface, and joins the card to lwIP. */
#include <lwip/etharp.h>
#include <lwip/init.h>
#include <lwip/timeouts.h>
#include <netif/ethernet.h>

#include "unikernel.h"

enum { PCI_SLOTS = 32, PCI_ID = 0, PCI_COMMAND = 4, PCI_FIRST_RANGE = 0x10, PCI_PORTS_AND_DMA = 5 };
enum { VIRTIO_NET_ID = 0x10001af4, PORTS_WITHOUT_BIOS = 0x1000 };
/* The card's registers, and their values. */
enum { FEATURES = 4, QUEUE_PAGE = 8, QUEUE_SELECT = 14, QUEUE_NOTIFY = 16, STATUS = 18, INTERRUPT_STATUS = 19, MAC = 20 };
enum { HAS_MAC = 1 << 5, HEADER_IN_FRAME_BUFFER = 1 << 27, STATUS_FOUND = 3, STATUS_READY = 7 };
enum { CARD_WRITES = 2, NO_SIGNAL = 1 };
/* QEMU fixes the queues' length. We use only some of their entries, to save memory. */
enum { QUEUE_LENGTH = 256, BUFFERS = 64, HEADER_BYTES = 10, BUFFER_BYTES = 1536 };
/* Sleeping and waking take longer than a client's next request, so the card is first polled this often. */
enum { POLLS_BEFORE_SLEEP = 100000 };

static struct queue {
    struct {
        uint64_t address;
        uint32_t length;
        uint16_t flags, next;
    } descriptors[QUEUE_LENGTH];
    volatile struct {
        uint16_t flags, count, entries[QUEUE_LENGTH];
    } offered;
    _Alignas(4096) volatile struct {
        uint16_t flags, count;
        struct {
            uint32_t buffer, length;
        } entries[QUEUE_LENGTH];
    } used;
    uint8_t buffers[BUFFERS][BUFFER_BYTES];
} queues[2], *const receiving = &queues[0], *const sending = &queues[1];
static uint16_t ports, frames_received;
static struct netif interface;

static void offer(struct queue *queue, int buffer, int length) {
    queue->descriptors[buffer].address = (uintptr_t)queue->buffers[buffer];
    queue->descriptors[buffer].length = length;
    queue->descriptors[buffer].flags = queue == receiving ? CARD_WRITES : 0;
    queue->offered.entries[queue->offered.count % QUEUE_LENGTH] = buffer;
    __sync_synchronize();
    queue->offered.count++;
    __sync_synchronize();
    if (!(queue->used.flags & NO_SIGNAL)) port_write16(ports + QUEUE_NOTIFY, queue - queues);
}

static err_t send_frame(struct netif *unused, struct pbuf *frame) {
    (void)unused;
    /* QEMU sends in order, so the oldest buffer is the first to be free. */
    while ((uint16_t)(sending->offered.count - sending->used.count) == BUFFERS) continue;
    __sync_synchronize();
    int buffer = sending->offered.count % BUFFERS;
    int length = pbuf_copy_partial(frame, sending->buffers[buffer] + HEADER_BYTES, BUFFER_BYTES - HEADER_BYTES, 0);
    offer(sending, buffer, HEADER_BYTES + length);
    return ERR_OK;
}

static bool has_frame(void) { return receiving->used.count != frames_received; }

static void receive_frame(void) {
    __sync_synchronize();
    int entry = frames_received++ % QUEUE_LENGTH, buffer = receiving->used.entries[entry].buffer;
    int length = receiving->used.entries[entry].length - HEADER_BYTES;
    struct pbuf *frame = pbuf_alloc(PBUF_RAW, length, PBUF_POOL);
    if (frame) pbuf_take(frame, receiving->buffers[buffer] + HEADER_BYTES, length);
    offer(receiving, buffer, BUFFER_BYTES);
    if (frame) ethernet_input(frame, &interface);
}

static void sleep_unless_frame_comes(void) {
    receiving->offered.flags = 0;
    __sync_synchronize();
    if (!has_frame()) board_sleep();
    receiving->offered.flags = NO_SIGNAL;
    /* Reading this lowers the card's interrupt line. */
    port_read8(ports + INTERRUPT_STATUS);
}

void network_poll(void) {
    static int polls_left;
    while (!has_frame() && polls_left > 0) polls_left--;
    if (has_frame()) {
        receive_frame();
        polls_left = POLLS_BEFORE_SLEEP;
    } else {
        sleep_unless_frame_comes();
        sys_check_timeouts();
    }
}

static err_t describe_interface(struct netif *card) {
    for (int index = 0; index < ETH_HWADDR_LEN; index++) card->hwaddr[index] = port_read8(ports + MAC + index);
    card->hwaddr_len = ETH_HWADDR_LEN;
    card->mtu = 1500;
    card->output = etharp_output;
    card->linkoutput = send_frame;
    card->flags = NETIF_FLAG_BROADCAST | NETIF_FLAG_ETHARP | NETIF_FLAG_LINK_UP;
    return ERR_OK;
}

static bool start_card(void) {
    int slot = 0;
    while (pci_read(slot, PCI_ID) != VIRTIO_NET_ID)
        if (++slot == PCI_SLOTS) return false;
    ports = pci_read(slot, PCI_FIRST_RANGE) & ~3u;
    if (!ports) pci_write(slot, PCI_FIRST_RANGE, ports = PORTS_WITHOUT_BIOS);
    pci_write(slot, PCI_COMMAND, PCI_PORTS_AND_DMA);
    interrupts_start(slot);
    port_write8(ports + STATUS, 0);
    port_write8(ports + STATUS, STATUS_FOUND);
    port_write32(ports + FEATURES, HAS_MAC | HEADER_IN_FRAME_BUFFER);
    for (int number = 0; number < 2; number++) {
        queues[number].offered.flags = NO_SIGNAL;
        port_write16(ports + QUEUE_SELECT, number);
        port_write32(ports + QUEUE_PAGE, (uintptr_t)&queues[number] / 4096);
    }
    port_write8(ports + STATUS, STATUS_READY);
    for (int buffer = 0; buffer < BUFFERS; buffer++) offer(receiving, buffer, BUFFER_BYTES);
    return true;
}

/* Takes the address that QEMU's DHCP would give, as the Linux VM does. */
bool network_start(void) {
    static const ip4_addr_t address = IPADDR4_INIT_BYTES(10, 0, 2, 15), mask = IPADDR4_INIT_BYTES(255, 255, 255, 0),
                            gateway = IPADDR4_INIT_BYTES(10, 0, 2, 2);
    if (!start_card()) return false;
    lwip_init();
    netif_add(&interface, &address, &mask, &gateway, NULL, describe_interface, ethernet_input);
    netif_set_default(&interface);
    netif_set_up(&interface);
    return true;
}
