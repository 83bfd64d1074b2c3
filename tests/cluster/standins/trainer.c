// Like PyTorch with a data loader: it forks a worker, and cannot save on TERM if that has died.
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t is_stopping;

static void note_stop(int number) { is_stopping = 1; }

int main(void) {
    pid_t worker = fork();
    if (worker == 0) {
        return pause();
    }
    signal(SIGTERM, note_stop);
    puts("started");
    fflush(stdout);
    while (!is_stopping) {
        sleep(1);
    }
    sleep(2);
    puts(waitpid(worker, NULL, WNOHANG) == 0 ? "saved" : "the worker has died");
}
