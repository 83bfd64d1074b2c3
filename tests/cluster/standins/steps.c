// What matters of `gitlab-runner-helper steps serve` and `steps proxy`. When the proxy connects, the
// server runs /tmp/stage in a group of its own, and passes its output on. TERM ends it only when idle.
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct sockaddr_un address = {AF_UNIX, "/tmp/step-runner.sock"};
static volatile sig_atomic_t is_busy, is_stopping;

static int checked(int result) {
    if (result < 0) {
        err(1, NULL);
    }
    return result;
}

static void on_term(int number) {
    if (!is_busy) {
        _exit(0);
    }
    is_stopping = 1;
}

static void copy(int from, int to) {
    char buffer[4096];
    int length;
    while ((length = checked(read(from, buffer, sizeof buffer))) > 0) {
        checked(write(to, buffer, length));
    }
}

static void run_stage(int connection) {
    int output[2];
    checked(pipe(output));
    pid_t stage = checked(fork());
    if (stage == 0) {
        setpgid(0, 0);
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        closefrom(3);
        checked(execlp("bash", "bash", "/tmp/stage", NULL));
    }
    close(output[1]);
    copy(output[0], connection);
    waitpid(stage, NULL, 0);
}

static void serve(int listener) {
    signal(SIGTERM, on_term);
    checked(bind(listener, (const struct sockaddr *)&address, sizeof address));
    checked(listen(listener, 1));
    fputs("listening\n", stderr);
    while (!is_stopping) {
        int connection = checked(accept(listener, NULL, NULL));
        is_busy = 1;
        run_stage(connection);
        shutdown(connection, SHUT_WR);
        // As gRPC's graceful stop does, it waits until the other side has read all and gone.
        copy(connection, STDERR_FILENO);
        close(connection);
        is_busy = 0;
    }
}

int main(int count, char **words) {
    int end = checked(socket(AF_UNIX, SOCK_STREAM, 0));
    if (count > 2 && strcmp(words[2], "serve") == 0) {
        serve(end);
    } else {
        checked(connect(end, (const struct sockaddr *)&address, sizeof address));
        copy(end, STDOUT_FILENO);
    }
}
