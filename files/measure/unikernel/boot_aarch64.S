/* QEMU starts here at EL1. Maps the first 2 GiB one to one, and turns on the MMU and the caches.
 * Under KVM, a guest without caches would be slow, and would not see what QEMU writes to the card's queues.
 */
#define CPACR_FLOATING_POINT (3 << 20)
#define MAIR_DEVICE_THEN_CACHED 0xff04
/* 4 GiB of addresses in pages of 4 KiB, cached and shared tables, and no upper half. */
#define TCR (32 | 1 << 8 | 1 << 10 | 3 << 12 | 1 << 23)
#define SCTLR_MMU_AND_CACHES (1 | 1 << 2 | 1 << 12)
#define BLOCK (1 | 1 << 10)
#define NEVER_EXECUTE (3 << 53)
#define CACHED_AND_SHARED (1 << 2 | 3 << 8)
#define PSCI_SYSTEM_OFF 0x84000008

    .section .boot, "ax"
    .globl _start
_start:
    mov x0, #CPACR_FLOATING_POINT
    msr cpacr_el1, x0
    ldr x0, =exception_vectors
    msr vbar_el1, x0
    mov x0, #MAIR_DEVICE_THEN_CACHED
    msr mair_el1, x0
    ldr x0, =TCR
    msr tcr_el1, x0
    ldr x0, =page_table
    msr ttbr0_el1, x0
    tlbi vmalle1
    dsb nsh
    isb
    mrs x0, sctlr_el1
    mov x1, #SCTLR_MMU_AND_CACHES
    orr x0, x0, x1
    msr sctlr_el1, x0
    isb
    ldr x0, =stack_top
    mov sp, x0
    bl start

    .globl power_off
power_off:
    ldr x0, =PSCI_SYSTEM_OFF
    hvc #0

/* A pending interrupt ends the wait even though it is masked. */
    .globl wait_for_interrupt
wait_for_interrupt:
    dsb sy
    wfi
    ret

    .balign 2048
exception_vectors:
    .rept 16
    b power_off
    .balign 128
    .endr

    .data
    .balign 4096
page_table:
    .quad 0x00000000 + BLOCK + NEVER_EXECUTE /* The devices. */
    .quad 0x40000000 + BLOCK + CACHED_AND_SHARED /* The memory. */
    .quad 0, 0
