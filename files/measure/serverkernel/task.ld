/* A task is its code and constants, with the function `task` first. It runs at any address that starts a page. */
ENTRY(task)
SECTIONS {
    .text 0 : { *(.text.task) *(.text*) *(.rodata*) }
    .data : { *(.data*) *(.bss*) *(COMMON) }
    /DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
ASSERT(SIZEOF(.data) == 0, "error: a task can have no static variables, and no constant pointers")
