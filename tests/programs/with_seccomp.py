"""Usage: with_seccomp.py COMMAND...

Runs COMMAND under a filter that refuses what containerd's default seccomp profile refuses on x86_64,
for a container with the default capabilities. That profile lists what it allows, in
contrib/seccomp/seccomp_default.go. These are the other calls that Debian 12's libseccomp knows."""

import errno
import os
import signal
import socket
import sys

import seccomp

REFUSED = {
    "other processes": "kcmp pidfd_getfd process_madvise perf_event_open bpf userfaultfd",
    "namespaces": "unshare setns sethostname setdomainname",
    "mounts": "mount umount2 pivot_root mount_setattr move_mount open_tree fsopen fsconfig fsmount fspick",
    "file systems": "quotactl quotactl_fd swapon swapoff fanotify_init open_by_handle_at lookup_dcookie",
    "io_uring": "io_uring_setup io_uring_enter io_uring_register",
    "keys": "add_key request_key keyctl",
    "NUMA": "mbind get_mempolicy set_mempolicy set_mempolicy_home_node migrate_pages move_pages",
    "the machine": "reboot kexec_load kexec_file_load acct syslog vhangup iopl ioperm settimeofday clock_settime",
    "modules": "init_module finit_module delete_module create_module query_module get_kernel_syms",
    "obsolete": "uselib ustat sysfs _sysctl nfsservctl getpmsg putpmsg afs_syscall tuxcall security vserver",
}
# clone(2)'s flags for a new mount, cgroup, UTS, IPC, user, PID and network namespace.
NEW_NAMESPACES = [1 << bit for bit in (17, 25, 26, 27, 28, 29, 30)]
# The profile allows personality(2) with no other bits than these, or with all, which only asks.
PERSONALITY_BITS = 0x20008


def default_profile():
    profile = seccomp.SyscallFilter(seccomp.ALLOW)
    # A runtime leaves no_new_privs off, and sudo needs that.
    profile.set_attr(seccomp.Attr.CTL_NNP, 0)
    refuse = seccomp.ERRNO(errno.EPERM)
    for name in " ".join(REFUSED.values()).split():
        profile.add_rule(refuse, name)
    profile.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    for flag in NEW_NAMESPACES:
        profile.add_rule(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, flag, flag))
    for family in socket.AF_ALG, socket.AF_VSOCK:
        profile.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.EQ, family))
    top_bit = 1 << 31
    for flag in (1 << bit for bit in range(31)):
        if not flag & PERSONALITY_BITS:
            profile.add_rule(refuse, "personality", seccomp.Arg(0, seccomp.MASKED_EQ, top_bit | flag, flag))
    return profile


default_profile().load()
# A runtime leaves none ignored. Python ignores PIPE and XFSZ, and a test run in the background INT and QUIT.
for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
    signal.signal(number, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])
