"""Drives headless Chromium through its DevTools pipe. Keys and clicks arrive as a user's do."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

Json = Any

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # Containers seldom allow one, and the pages are our own.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--log-level=3",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Chromium would otherwise look for the desktop's services.
NO_BUS = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
SHIFT = 8
LAPTOP = {"width": 1280, "height": 800, "mobile": False}
# What a browser's own bars leave of a usual phone.
PHONE = {"width": 390, "height": 664, "mobile": True}


class Chromium:
    def __init__(self, program: str) -> None:
        self.profile = tempfile.mkdtemp(prefix="spoolgrad_chromium_")
        # Chromium reads commands from descriptor 3, and answers on 4.
        its_input, commands = os.pipe()
        self.answers, its_output = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
        self.process = os.posix_spawnp(
            program,
            [program, *FLAGS, f"--user-data-dir={self.profile}", "about:blank"],
            {**os.environ, **NO_BUS},
            file_actions=[(os.POSIX_SPAWN_DUP2, end, 3 + i) for i, end in enumerate(ends)],
            setpgroup=0,
        )
        for end in (its_input, its_output, *ends):
            os.close(end)
        self.commands = os.fdopen(commands, "wb")
        self.unread = b""
        self.last_id = 0
        self.events: list[Json] = []
        self.session: dict[str, str] = {}

        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(LAPTOP)

    def resize(self, screen: Json) -> None:
        self.call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, **screen)

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self) -> None:
        os.killpg(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)
        self.commands.close()
        os.close(self.answers)
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self) -> Json:
        while b"\0" not in self.unread:
            more = os.read(self.answers, 1 << 20)
            if not more:
                raise RuntimeError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Json) -> Json:
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        self.commands.flush()
        while (answer := self.receive()).get("id") != self.last_id:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def heard(self, *methods: str) -> list[Json]:
        """The events of these kinds since the page was opened."""
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, page: Path | str) -> None:
        self.events.clear()
        url = page if isinstance(page, str) else page.resolve().as_uri()
        loader = self.call("Page.navigate", url=url)["loaderId"]
        # The blank page that came first may yet report its own loading.
        while loader not in [
            event["frame"]["loaderId"] for event in self.heard("Page.frameNavigated")
        ]:
            self.receive()
        self.run("document.readyState === 'complete' || new Promise(done => onload = () => done())")

    def run(self, script: str) -> Json:
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{script}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        """The text of each element that matches and is shown."""
        found: list[str] = self.run(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(e => getComputedStyle(e).display !== 'none').map(e => e.textContent)"
        )
        return found

    def press(self, key: str, times: int = 1, modifiers: int = 0) -> None:
        for kind in ("keyDown", "keyUp") * times:
            self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers)

    def click(self, selector: str, text: str = "") -> None:
        """Clicks the middle of the first element that matches and holds the text."""
        x, y = self.run(f"""{{
          const element = [...document.querySelectorAll({json.dumps(selector)})]
            .find(e => e.textContent.includes({json.dumps(text)}));
          element.scrollIntoView({{block: 'nearest', inline: 'nearest'}});
          const {{x, y, width, height}} = element.getBoundingClientRect();
          [x + width / 2, y + height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
