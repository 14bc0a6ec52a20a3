# Builds the programs of the playbook runtimes in the current folder: make -f runtimes/Makefile TARGET...
# The unikernels need LWIP, the folder of lwIP's source. To build for another CPU, set CC and OBJCOPY.
SOURCES := $(dir $(lastword $(MAKEFILE_LIST)))..
OBJCOPY = objcopy
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
STRICT = -std=gnu11 -O2 -Wall -Wextra -Werror
SERVER = $(addprefix $(SOURCES)/serverkernel/,server.c payload.c blake2s.c)

workload: $(SOURCES)/workload.c
server: $(SERVER)
init: $(SOURCES)/runtimes/linux_vm_init.c
workload server init:
	$(CC) $(STRICT) -o $@ $^

# Code that runs without the C library, whatever a distro's compiler adds by default.
BARE = -U_FORTIFY_SOURCE -fno-stack-protector -fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections
BARE_LINK = -nostdlib -static -no-pie -Wl,--gc-sections,--build-id=none,--omagic

%.task: $(SOURCES)/serverkernel/%_task.c
	$(CC) $(STRICT) $(BARE) -fPIE $(BARE_LINK) -T $(SOURCES)/serverkernel/task.ld -o $@ $<
	$(OBJCOPY) -O binary -j .text $@

OS = $(SOURCES)/unikernel
OS_FLAGS = $(BARE) -fno-pie -ffreestanding -fno-tree-loop-distribute-patterns -I$(OS) -isystem $(LWIP)/src/include
OS_SOURCES = $(addprefix $(OS)/,boot_$(ARCH).S board_$(ARCH).c clock.c network_card.c sockets.c libc.c start.c)
LOAD_ADDRESS_x86_64 = 0x100000
LOAD_ADDRESS_aarch64 = 0x40080000

lwip.o:
	$(CC) -std=gnu11 -O2 $(OS_FLAGS) -r -nostdlib -no-pie -o $@ $(LWIP)/src/core/*.c $(LWIP)/src/core/ipv4/*.c $(LWIP)/src/netif/ethernet.c

os.o: $(OS_SOURCES)
	$(CC) $(STRICT) $(OS_FLAGS) -Wa,--fatal-warnings,--noexecstack -r -nostdlib -no-pie -o $@ $^

workload.unikernel: $(SOURCES)/workload.c
server.unikernel: $(SERVER)
workload.unikernel server.unikernel: os.o lwip.o
	$(CC) $(STRICT) $(BARE) -fno-pie $(BARE_LINK),--defsym=LOAD_ADDRESS=$(LOAD_ADDRESS_$(ARCH)) -T $(OS)/link.ld -o $@ $^ -lgcc
