/* Multiboot starts here in 32-bit mode. Maps the first 4 GiB one to one, and enters 64-bit mode. */
#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT_HAS_ADDRESSES 0x10000 /* Without them, QEMU refuses a 64-bit file. */
#define PRESENT_WRITABLE 0x3
#define LARGE_PAGE 0x80
#define CR4_PAE_SSE 0x620
#define CR0_PAGING_FPU 0x80000033
#define EFER 0xc0000080
#define EFER_LONG_MODE 0x100
#define FLAGS_INTERRUPTS 0x200

    .section .boot, "ax"
    .code32
header:
    .long MULTIBOOT_MAGIC, MULTIBOOT_HAS_ADDRESSES, -(MULTIBOOT_MAGIC + MULTIBOOT_HAS_ADDRESSES)
    .long header, header, data_end, bss_end, _start

    .globl _start
_start:
    mov $top_table, %eax
    mov %eax, %cr3
    mov $CR4_PAE_SSE, %eax
    mov %eax, %cr4
    mov $EFER, %ecx
    rdmsr
    or $EFER_LONG_MODE, %eax
    wrmsr
    mov $CR0_PAGING_FPU, %eax
    mov %eax, %cr0
    lgdt segment_table_pointer
    ljmp $8, $long_mode

    .code64
long_mode:
    xor %eax, %eax
    mov %ax, %ss
    mov $stack_top, %esp
    call start

/* An exception has no handler, so the machine resets. QEMU's -no-reboot then ends it. */
    .globl power_off
power_off:
    ud2

    .globl wait_for_interrupt
wait_for_interrupt:
    sti
    hlt
    cli
    ret

/* Returns with interrupts off, so that each wait takes exactly one. */
    .globl on_interrupt
on_interrupt:
    andq $~FLAGS_INTERRUPTS, 16(%rsp)
    iretq

    .data
segment_table:
    .quad 0, 0x00af9a000000ffff /* One segment of 64-bit code. */
segment_table_pointer:
    .word 15
    .long segment_table

    .balign 4096
top_table:
    .quad gibibyte_table + PRESENT_WRITABLE
    .balign 4096
gibibyte_table:
    .irp index, 0, 1, 2, 3
    .quad page_tables + \index * 4096 + PRESENT_WRITABLE
    .endr
    .balign 4096
page_tables:
    .set address, 0
    .rept 2048
    .quad address + LARGE_PAGE + PRESENT_WRITABLE
    .set address, address + 0x200000
    .endr
