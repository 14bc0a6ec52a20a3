/* The boot code calls this, and powers the machine off when it returns. */
#include <stdio.h>

#include "unikernel.h"

int main(int count, char **arguments);

void start(void) {
    clock_start();
    if (network_start())
        main(1, NULL);
    else
        perror("unikernel: error: QEMU has no virtio-net-pci card");
}
