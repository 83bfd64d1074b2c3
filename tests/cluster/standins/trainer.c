// Like PyTorch with a data loader: it forks a worker, and cannot save on TERM if that has died.
// The worker listens on a Unix socket, as a loader's does to hand over its tensors.
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t is_stopping;

static void note_stop(int number) { is_stopping = 1; }

static int work(void) {
    static const struct sockaddr_un address = {AF_UNIX, "/tmp/listener"};
    signal(SIGTERM, SIG_DFL);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 1) < 0) {
        err(1, NULL);
    }
    puts("started");
    fflush(stdout);
    return pause();
}

int main(void) {
    signal(SIGTERM, note_stop);
    pid_t worker = fork();
    if (worker == 0) {
        return work();
    }
    while (!is_stopping) {
        sleep(1);
    }
    sleep(3);
    puts(waitpid(worker, NULL, WNOHANG) == 0 ? "saved" : "the worker has died");
}
