"""Takes docs/images/fleet.png: PYTHONPATH=tests /usr/bin/python3 -m browser.screenshot"""

import os
import tempfile
from pathlib import Path

from harness.program import ANY_PORTS, GPUMUSTER, ROOT, Program
from harness.waiting import eventually

from .chromium import chromium


def main() -> None:
    # The page names its source, which should not be a path of this machine.
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as directory, chromium() as browser:
        server = Program([GPUMUSTER, "serve", *ANY_PORTS, "--from", "examples/fleet"], Path(directory) / "serve")
        try:
            browser.emulate(1280, 2000)
            browser.open(server.wait_until_ready().http_address)
            browser.wait_for_text("finding", "[aria-label='Needs attention'] .quiet")
            eventually(lambda: len(browser.read("table")) == 2)
            browser.emulate(1280, browser.run("return Math.ceil(document.body.getBoundingClientRect().height)"))
            browser.driver.save_screenshot("docs/images/fleet.png")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
