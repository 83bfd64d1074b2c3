"""A FUSE mount that never answers, like a file server that has gone."""

import os
import select
import struct
import subprocess
from contextlib import contextmanager

from .wait import PATIENCE

REQUEST_BUFFER = 1 << 20


@contextmanager
def hung_mount(folder):
    """Yields a function that takes one request. Its sender cannot be killed until the block ends."""
    device = os.open("/dev/fuse", os.O_RDWR)

    def take_request():
        assert select.select([device], [], [], PATIENCE)[0], "nothing used the mount"
        return os.read(device, REQUEST_BUFFER)

    try:
        options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
        mount = ["mount", "--internal-only", "--no-canonicalize", "-t", "fuse", "-o", options, "hung", folder]
        subprocess.run(mount, pass_fds=[device], check=True, timeout=PATIENCE)
        # Only the handshake gets a reply: protocol 7.22, no features, writes of 4096 bytes.
        _length, _opcode, request_id = struct.unpack_from("IIQ", take_request())
        reply = struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)
        os.write(device, struct.pack("IiQ", 16 + len(reply), 0, request_id) + reply)
        yield take_request
    finally:
        os.close(device)  # the kernel fails every request that is waiting
        subprocess.run(["umount", "--lazy", "--no-canonicalize", folder], check=False, timeout=PATIENCE)
