"""The guest that scripts/lib/guest.sh makes, under software emulation, and a shell in it."""

import os
import re
import select
import shlex
import subprocess
import tarfile
import time
from pathlib import Path

from harness.program import isolated_environment

from .patience import PATIENCE

# The address of the Service `kubernetes`, so pods reach the API server with no kube-proxy. It exists only within QEMU.
API_ADDRESS = "10.0.0.1"


class Guest:
    """It gets `files` over its root, reaches nothing but the API server, and leaves the cached disk as it was."""

    def __init__(self, directory: Path, files: Path, api_port: int, kubelet_port: int):
        made = Path(os.environ["GPUMUSTER_GUEST"])
        self.console = directory / "console.log"
        self._unread = b""
        with tarfile.open(directory / "files.tar", "w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(files, ".")
        network = (f"user,id=net,restrict=on,net=10.0.0.0/24,hostfwd=tcp:127.0.0.1:{kubelet_port}-:{kubelet_port},"
                   f"guestfwd=tcp:{API_ADDRESS}:443-cmd:socat - TCP:127.0.0.1:{api_port}")
        # The root is on NVMe, since Debian's cloud kernel needs no module for that, and so no initrd.
        self._process = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-smp", "2", "-m", "2G", "-nodefaults",
             "-display", "none", "-serial", f"file:{self.console}", "-kernel", str(made / "vmlinuz"),
             "-append", "root=/dev/nvme0n1 rootwait rw init=/bin/init console=ttyS0 mitigations=off no_timer_check",
             "-drive", f"file={made}/disk,format=raw,if=none,id=root,snapshot=on",
             "-device", "nvme,drive=root,serial=1",
             "-drive", f"file={directory}/files.tar,format=raw,if=virtio,readonly=on",
             "-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile=",
             "-chardev", "stdio,id=shell,signal=off", "-device", "virtio-serial",
             "-device", "virtserialport,chardev=shell"],
            env=isolated_environment({"TMPDIR": directory}), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def _read_until(self, pattern: bytes) -> "re.Match[bytes]":
        assert self._process.stdout
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self._unread)):
            ready, _, _ = select.select([self._process.stdout], [], [], max(deadline - time.monotonic(), 0))
            more = self._process.stdout.read(1 << 16) if ready else b""
            if not more:
                self.kill()
                console = self.console.read_text(errors="replace")[-4000:] if self.console.exists() else ""
                raise RuntimeError(f"the guest {'ended' if ready else 'hangs'}. Its console ends:\n{console}")
            self._unread += more
        self._unread = self._unread[match.end():]
        return match

    def _send(self, line: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(f"{line}\n".encode())

    def wait_for_boot(self) -> None:
        self._read_until(b"booted\n")

    def shell(self, script: str) -> str:
        """The output of a script that must succeed."""
        self._send(f'sh -ec {shlex.quote(script)} </dev/null; echo "<status $?>"')
        match = self._read_until(rb"<status (\d+)>\n")
        output = match.string[:match.start()].decode(errors="replace")
        assert match[1] == b"0", f"{script} exited with {int(match[1])}: {output}"
        return output

    def is_running(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
