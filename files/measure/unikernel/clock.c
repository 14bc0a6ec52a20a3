/* The time since the boot, from a counter whose speed is known. Calibrating one would slow the start. */
#include <lwip/sys.h>
#include <time.h>

#include "unikernel.h"

enum { NANOSECONDS_A_SECOND = 1000000000 };

#ifdef __x86_64__
static volatile struct hpet {
    uint32_t capabilities, femtoseconds_a_tick, reserved[2], is_enabled, more_reserved[55];
    uint64_t ticks;
} *const hpet = (void *)0xfed00000;
static uint64_t nanoseconds_a_tick;

void clock_start(void) {
    nanoseconds_a_tick = hpet->femtoseconds_a_tick / 1000000;
    hpet->is_enabled = 1;
}

uint64_t clock_nanoseconds(void) { return hpet->ticks * nanoseconds_a_tick; }
#else
static uint64_t ticks_a_second;

void clock_start(void) { __asm__("mrs %0, cntfrq_el0" : "=r"(ticks_a_second)); }

uint64_t clock_nanoseconds(void) {
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks / ticks_a_second * NANOSECONDS_A_SECOND + ticks % ticks_a_second * NANOSECONDS_A_SECOND / ticks_a_second;
}
#endif

/* Nothing else ever runs, so the program's CPU time is the wall time. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    uint64_t now = clock_nanoseconds();
    *time = (struct timespec){now / NANOSECONDS_A_SECOND, now % NANOSECONDS_A_SECOND};
    return 0;
}

/* lwIP's clock, in milliseconds. */
u32_t sys_now(void) { return clock_nanoseconds() / 1000000; }
