/* Takes libusb's place under the real uhubctl: one hub at 250-1, whose four ports are the characters of /tmp/ports. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int hub;
static void *devices[] = {&hub, 0};

int libusb_init(void *context) { return 0; }
void libusb_exit(void *context) {}
long libusb_get_device_list(void *context, void ***list) { *list = devices; return 1; }
void libusb_free_device_list(void *list, int unref) {}
int libusb_open(void *device, void **handle) { *handle = device; return 0; }
void libusb_close(void *handle) {}
unsigned char libusb_get_bus_number(void *device) { return 250; }
int libusb_get_port_numbers(void *device, unsigned char *numbers, int room) { *numbers = 1; return 1; }
int libusb_get_bos_descriptor(void *handle, void *descriptor) { return -1; }
int libusb_get_configuration(void *handle, int *configuration) { return -1; }

int libusb_get_device_descriptor(void *device, void *descriptor) {
    static const unsigned char usb_2_hub[18] = {18, 1, 0, 2, 9};
    memcpy(descriptor, usb_2_hub, sizeof usb_2_hub);
    return 0;
}

enum { GET_STATUS = 0, CLEAR_FEATURE = 1, SET_FEATURE = 3, GET_DESCRIPTOR = 6 };

int libusb_control_transfer(void *handle, unsigned char type, unsigned char request, unsigned short value,
                            unsigned short port, unsigned char *data, unsigned short length, unsigned timeout) {
    int file = open("/tmp/ports", O_RDWR), done = 0;
    char state = request == SET_FEATURE ? '1' : '0';
    if (request == GET_DESCRIPTOR) {
        memcpy(data, "\x09\x29\x04\x09\0\0\0\0\0", done = 9);
    } else if (request == GET_STATUS && pread(file, &state, 1, port - 1) == 1) {
        memcpy(data, state == '1' ? "\0\1\0\0" : "\0\0\0\0", done = 4);
    } else if (pwrite(file, &state, 1, port - 1) != 1) {
        done = -1;
    }
    close(file);
    return done;
}
