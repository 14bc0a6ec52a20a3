/* QEMU's virt with highmem=off and gic-version=2, which is the interrupt controller of a Pi 4 and a Pi 5. */
#include "unikernel.h"

enum { SERIAL_DATA = 0x09000000, SERIAL_FLAGS = 0x09000018, SERIAL_IS_EMPTY = 1 << 4 };
enum { PCI_PORTS = 0x3eff0000, PCI_CONFIGURATION = 0x3f000000 };
enum { GIC_DISTRIBUTOR = 0x08000000, GIC_ENABLE = 0x08000100, GIC_TARGETS = 0x08000800, GIC_TRIGGERS = 0x08000c00 };
enum { GIC_CPU = 0x08010000, GIC_PRIORITY_MASK = 0x08010004 };
enum { TIMER_INTERRUPT = 27, FIRST_PCI_INTERRUPT = 35, WAKES_A_SECOND = 20 };

/* KVM can emulate only plain loads and stores, so the compiler must not choose the instructions. */
static uint32_t read32(uintptr_t address) {
    uint32_t value;
    __asm__ volatile("ldr %w0, [%1]" : "=r"(value) : "r"(address));
    return value;
}

static void write8(uintptr_t address, uint8_t value) { __asm__ volatile("strb %w0, [%1]" ::"r"(value), "r"(address)); }
static void write16(uintptr_t address, uint16_t value) { __asm__ volatile("strh %w0, [%1]" ::"r"(value), "r"(address)); }
static void write32(uintptr_t address, uint32_t value) { __asm__ volatile("str %w0, [%1]" ::"r"(value), "r"(address)); }

uint8_t port_read8(uint16_t port) {
    uint32_t value;
    __asm__ volatile("ldrb %w0, [%1]" : "=r"(value) : "r"((uintptr_t)PCI_PORTS + port));
    return value;
}

void port_write8(uint16_t port, uint8_t value) { write8(PCI_PORTS + port, value); }
void port_write16(uint16_t port, uint16_t value) { write16(PCI_PORTS + port, value); }
void port_write32(uint16_t port, uint32_t value) { write32(PCI_PORTS + port, value); }

void console_write(char byte) { write32(SERIAL_DATA, byte); }

char console_read(void) {
    while (read32(SERIAL_FLAGS) & SERIAL_IS_EMPTY) continue;
    return read32(SERIAL_DATA);
}

uint32_t pci_read(int slot, int offset) { return read32(PCI_CONFIGURATION + (slot << 15) + offset); }
void pci_write(int slot, int offset, uint32_t value) { write32(PCI_CONFIGURATION + (slot << 15) + offset, value); }

static void enable_interrupt(int number) { write32(GIC_ENABLE + number / 32 * 4, 1u << number % 32); }

/* No interrupt is ever acknowledged. So each must follow the level of its line, and KVM's default is the edge. */
void interrupts_start(int card_slot) {
    int card = FIRST_PCI_INTERRUPT + card_slot % 4;
    write32(GIC_TRIGGERS + card / 16 * 4, 0);
    write8(GIC_TARGETS + card, 1);
    enable_interrupt(card);
    enable_interrupt(TIMER_INTERRUPT);
    write32(GIC_DISTRIBUTOR, 1);
    write32(GIC_PRIORITY_MASK, 0xff);
    write32(GIC_CPU, 1);
}

void board_sleep(void) {
    uint64_t ticks_a_second;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(ticks_a_second));
    __asm__ volatile("msr cntv_tval_el0, %0; msr cntv_ctl_el0, %1; isb" ::"r"(ticks_a_second / WAKES_A_SECOND), "r"(1ul));
    wait_for_interrupt();
}
