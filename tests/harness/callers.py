"""Requests as another user, from another address or through a proxy."""

import os
import subprocess
from typing import Optional

from .program import isolated_environment

IS_ROOT = os.geteuid() == 0


def curl(url: str, *flags: object, token: str = "", user: Optional[int] = None) -> tuple[int, str]:
    """The status, which is 0 if there was no answer, and the body. Only root can name a `user`."""
    authorization = ["--header", f"Authorization: Bearer {token}"] if token else []
    result = subprocess.run(["curl", "--disable", "--silent", "--globoff", "--max-time", "20", "--write-out",
                             "%{http_code}", *authorization, *map(str, flags), url],
                            env=isolated_environment(), user=user, capture_output=True, text=True, check=False)
    return int(result.stdout[-3:]), result.stdout[:-3]
