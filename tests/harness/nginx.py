"""Debian's nginx as a reverse proxy, with its workers running as this user."""

import contextlib
import os
import socket
from pathlib import Path
from typing import Iterator

from .program import Program
from .waiting import eventually, free_port


@contextlib.contextmanager
def nginx(directory: Path, upstream: str, settings: str = "") -> Iterator[str]:
    """Gives its address. With no `settings`, it has `proxy_pass` and nothing else."""
    port = free_port()
    buffers = "".join(f"{kind}_temp_path {directory}/nginx-{kind};"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = directory / f"nginx-{port}.conf"
    config.write_text(f"""
        {"user root;" if os.geteuid() == 0 else ""} daemon off; pid {directory}/nginx-{port}.pid; events {{}}
        http {{
            access_log off; {buffers}
            server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://{upstream}; {settings} }} }}
        }}""")
    program = Program(["nginx", "-e", "stderr", "-p", directory, "-c", config], directory / f"nginx-{port}")

    def is_listening() -> bool:
        assert program.process.poll() is None, program.log
        with socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        eventually(is_listening)
        yield f"127.0.0.1:{port}"
    finally:
        program.stop()
