"""Running a program on a machine whose clock is wrong."""

from pathlib import Path

# For a kubeconfig's cluster. To a clock that is behind, a new certificate is not valid yet.
ANY_CERTIFICATE = {"certificate-authority": None, "insecure-skip-tls-verify": True}


def clock_ahead_by(seconds: int) -> dict[str, str]:
    """The environment for it."""
    library = next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"))
    return {"LD_PRELOAD": str(library), "FAKETIME": f"{seconds:+}s", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
