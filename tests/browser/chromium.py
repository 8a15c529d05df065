"""Debian's Chromium, headless, and able to reach nothing but loopback."""

import contextlib
from typing import Any, Iterator

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver
from selenium.webdriver.common.action_chains import ActionChains

from harness.waiting import eventually

# It leads to loopback too, but the server does not know that, and so asks for a token.
OTHER_NAME = "fleet.test"


class Browser:
    """Each reading is one script, so that the page cannot change between finding an element and reading it."""

    def __init__(self, driver: Any):
        self.driver = driver

    def open(self, address: str, view: str = "") -> None:
        self.driver.get("about:blank")
        self.driver.get(f"http://{address}/#/{view}")

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def read(self, selector: str, name: str = "innerText") -> list[Any]:
        """One property of each element that matches."""
        return list(self.run("return [...document.querySelectorAll(arguments[0])].map((one) => one[arguments[1]])",
                             selector, name))

    def text(self, selector: str = "body") -> str:
        return "\n".join(self.read(selector))

    def wait_for_text(self, wanted: str, selector: str = "body") -> None:
        def is_there() -> bool:
            text = self.text(selector)
            assert wanted in text, f"{wanted!r} is not in {selector}:\n{text}"
            return True

        eventually(is_there)

    def click(self, selector: str) -> None:
        eventually(lambda: self.read(selector))
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys: str) -> None:
        actions: Any = ActionChains
        actions(self.driver, duration=0).send_keys(*keys).perform()

    def paste(self, selector: str, text: str) -> None:
        """In place of what the field holds."""
        self.click(selector)
        self.run("document.activeElement.select()")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def focused(self, attribute: str) -> Any:
        return self.run("return document.activeElement.getAttribute(arguments[0])", attribute)

    def view(self) -> str:
        return str(self.run("return location.hash")).removeprefix("#/")

    def emulate(self, width: int = 1280, height: int = 800, scheme: str = "light") -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def errors(self) -> list[str]:
        """Exceptions and breaches of the content security policy since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    options: Any = Options
    settings = options()
    settings.binary_location = "/usr/bin/chromium"
    settings.ignore_local_proxy_environment_variables()
    settings.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # Chromium's sandbox refuses to start as root, which is how containers run the tests.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server",
                 f"--host-resolver-rules=MAP {OTHER_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        settings.add_argument(flag)
    driver = WebDriver(service=Service("/usr/bin/chromedriver"), options=settings)
    try:
        yield Browser(driver)
    finally:
        driver.quit()
