/* QEMU's q35: the serial port, PCI and the interrupt controllers of a PC. */
#include "unikernel.h"

enum { SERIAL_DATA = 0x3f8, SERIAL_STATUS = 0x3fd, SERIAL_HAS_BYTE = 1 };
enum { PCI_ADDRESS = 0xcf8, PCI_DATA = 0xcfc, PCI_INTERRUPT_LINE = 0x3c };
enum { FIRST_CONTROLLER = 0x20, SECOND_CONTROLLER = 0xa0, END_OF_INTERRUPT = 0x20, FIRST_VECTOR = 32, LINES = 16 };
/* The BIOS leaves the timer at 18 interrupts a second. */
enum { TIMER_LINE = 0, SECOND_CONTROLLER_LINE = 2 };

uint8_t port_read8(uint16_t port) {
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "d"(port));
    return value;
}

void port_write8(uint16_t port, uint8_t value) { __asm__ volatile("outb %0, %1" ::"a"(value), "d"(port)); }
void port_write16(uint16_t port, uint16_t value) { __asm__ volatile("outw %0, %1" ::"a"(value), "d"(port)); }
void port_write32(uint16_t port, uint32_t value) { __asm__ volatile("outl %0, %1" ::"a"(value), "d"(port)); }

void console_write(char byte) { port_write8(SERIAL_DATA, byte); }

char console_read(void) {
    while (!(port_read8(SERIAL_STATUS) & SERIAL_HAS_BYTE)) continue;
    return port_read8(SERIAL_DATA);
}

static void pci_select(int slot, int offset) { port_write32(PCI_ADDRESS, 1u << 31 | slot << 11 | offset); }

uint32_t pci_read(int slot, int offset) {
    uint32_t value;
    pci_select(slot, offset);
    __asm__ volatile("inl %1, %0" : "=a"(value) : "d"((uint16_t)PCI_DATA));
    return value;
}

void pci_write(int slot, int offset, uint32_t value) {
    pci_select(slot, offset);
    port_write32(PCI_DATA, value);
}

static void start_controller(uint16_t port, uint8_t first_vector, uint8_t wiring, uint8_t enabled_lines) {
    enum { INITIALISE = 0x11, MODE_8086 = 1 };
    port_write8(port, INITIALISE);
    port_write8(port + 1, first_vector);
    port_write8(port + 1, wiring);
    port_write8(port + 1, MODE_8086);
    port_write8(port + 1, ~enabled_lines);
}

void interrupts_start(int card_slot) {
    enum { CODE_SEGMENT = 8, PRESENT_INTERRUPT_GATE = 0x8e00 };
    extern char on_interrupt[];
    static struct gate {
        uint16_t address_low, segment, kind, address_middle;
        uint64_t address_high;
    } gates[FIRST_VECTOR + LINES];
    uintptr_t handler = (uintptr_t)on_interrupt;
    for (int line = 0; line < LINES; line++)
        gates[FIRST_VECTOR + line] = (struct gate){handler, CODE_SEGMENT, PRESENT_INTERRUPT_GATE, handler >> 16, 0};
    struct __attribute__((packed)) {
        uint16_t limit;
        struct gate *gates;
    } table = {sizeof gates - 1, gates};
    __asm__ volatile("lidt %0" ::"m"(table) : "memory");

    int card_line = pci_read(card_slot, PCI_INTERRUPT_LINE) & 0xff;
    int enabled = 1 << TIMER_LINE | 1 << SECOND_CONTROLLER_LINE | 1 << card_line;
    start_controller(FIRST_CONTROLLER, FIRST_VECTOR, 1 << SECOND_CONTROLLER_LINE, enabled);
    start_controller(SECOND_CONTROLLER, FIRST_VECTOR + 8, SECOND_CONTROLLER_LINE, enabled >> 8);
}

void board_sleep(void) {
    wait_for_interrupt();
    port_write8(SECOND_CONTROLLER, END_OF_INTERRUPT);
    port_write8(FIRST_CONTROLLER, END_OF_INTERRUPT);
}
