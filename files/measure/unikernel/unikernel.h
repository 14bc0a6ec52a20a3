/* A library OS that is just large enough for workload.c and the serverkernel: one program, one address space and lwIP.
 * It runs on QEMU's machines q35 and virt. This header lists what its files offer each other.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* boot_ARCH.S */
_Noreturn void power_off(void);
/* Returns once an interrupt is pending. No handler of ours runs, so nothing needs a lock. */
void wait_for_interrupt(void);

/* board_ARCH.c */
void console_write(char byte);
char console_read(void);
uint32_t pci_read(int slot, int offset);
void pci_write(int slot, int offset, uint32_t value);
uint8_t port_read8(uint16_t port);
void port_write8(uint16_t port, uint8_t value);
void port_write16(uint16_t port, uint16_t value);
void port_write32(uint16_t port, uint32_t value);
void interrupts_start(int card_slot);
/* Sleeps until the network card interrupts, and for about 50 ms at most. */
void board_sleep(void);

/* clock.c */
void clock_start(void);
uint64_t clock_nanoseconds(void);

/* network_card.c */
bool network_start(void);
/* Waits a while for one frame, and gives that frame to lwIP. */
void network_poll(void);
