"""Kernels that refuse what a workspace would use, as Docker's default profile does."""

import ctypes
import errno
import struct
import subprocess

from support import program, unavailable

UNSHARE, MOUNT, LANDLOCK = 272, 165, 444
PR_CAPBSET_DROP, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, CAP_SYS_ADMIN = 24, 22, 38, 21
LIBC = ctypes.CDLL(None)


def refusing(*calls):
    """Returns a preexec_fn after which those system calls fail."""
    steps = [(0x20, 0, 0, 0)]
    for call in calls:
        steps += [(0x15, 0, 1, call), (0x06, 0, 0, 0x50000 | errno.EPERM)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))

    def install():
        LIBC.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        assert (
            LIBC.prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)))
            == 0
        )

    return install


def without_privilege():
    """After this even root needs a user namespace to mount. Other users always do."""
    LIBC.prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0)


def kernel(allowing):
    """The preexec_fn of a kernel that allows an "overlay", only "landlock", or "nothing"."""
    if allowing == "overlay":
        if subprocess.run([program("unshare"), "-Urm", "true"]).returncode != 0:
            unavailable("this user may not make a namespace")
        return without_privilege
    if allowing == "nothing":
        return refusing(UNSHARE, MOUNT, LANDLOCK)
    if LIBC.syscall(LANDLOCK, 0, 0, 1) < 1:
        unavailable("this kernel lacks Landlock")
    return refusing(UNSHARE, MOUNT)
