/* One segment, in the order in which it lies in memory. The Makefile defines LOAD_ADDRESS. */
ENTRY(_start)
SECTIONS {
    . = LOAD_ADDRESS;
    .text : { KEEP(*(.boot)) *(.text*) *(.rodata*) }
    .data : { *(.data*) *(.got*) }
    data_end = .;
    .bss : { *(.bss*) *(COMMON) . = ALIGN(16) + 64K; stack_top = .; }
    bss_end = .;
    /DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
