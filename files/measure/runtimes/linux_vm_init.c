/* Process 1 of the Linux VM: loads /0.ko and so on, gives eth0 the address that QEMU's DHCP would, and runs /program. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    char name[32];
    for (int number = 0; sprintf(name, "/%d.ko", number) && !access(name, R_OK); number++)
        if (syscall(SYS_finit_module, open(name, O_RDONLY), "", 0)) perror(name);
    int any = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {inet_addr("10.0.2.15")}};
    struct ifreq card = {.ifr_name = "eth0"}, flags = {.ifr_name = "eth0", .ifr_flags = IFF_UP};
    memcpy(&card.ifr_addr, &address, sizeof address);
    if (!ioctl(any, SIOCSIFADDR, &card) && !ioctl(any, SIOCSIFFLAGS, &flags)) execl("/program", "program", NULL);
    perror("init: error");
    return 1;
}
