/* lwIP's settings: IPv4 with callbacks, and no threads. */
#define NO_SYS 1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_SOCKET 0
#define LWIP_NETCONN 0
#define LWIP_STATS 0
#define MEM_ALIGNMENT 8
#define MEMP_NUM_TCP_PCB 64
#define TCP_MSS 1460
#define TCP_WND (40 * TCP_MSS)
#define TCP_SND_BUF (4 * TCP_MSS)
/* The largest datagram must arrive whole, so that the serverkernel can refuse it, and the workload echo it. */
#define IP_REASS_MAX_PBUFS 48
#define PBUF_POOL_SIZE 96
#define MEM_SIZE (80 * 1024)
