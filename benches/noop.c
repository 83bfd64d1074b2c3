/* The command of the start measure. Linked without the C start-up code, it makes one system call. */
#include <unistd.h>

void _start(void) { _exit(0); }
