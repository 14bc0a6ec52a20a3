/* Process 1 of the minimal Linux image: loads /0.ko and so on, gives eth0 QEMU's first address, and runs the workload. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    char name[32];
    for (int number = 0; sprintf(name, "/%d.ko", number) && !access(name, R_OK); number++)
        if (syscall(SYS_finit_module, open(name, O_RDONLY), "", 0)) perror(name);
    int any = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq card = {.ifr_name = "eth0"};
    *(struct sockaddr_in *)&card.ifr_addr = (struct sockaddr_in){AF_INET, 0, {inet_addr("10.0.2.15")}, {0}};
    ioctl(any, SIOCSIFADDR, &card);
    card.ifr_flags = IFF_UP;
    ioctl(any, SIOCSIFFLAGS, &card);
    return execl("/workload", "workload", NULL);
}
