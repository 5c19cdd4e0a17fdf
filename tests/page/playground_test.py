"""Uses the built playground in Chromium, as a visitor would. scripts/check-all runs this."""

from __future__ import annotations

import functools
import http.server
import json
import re
import threading
import time
import unittest
from pathlib import Path
from urllib.parse import quote, urldefrag

from chromium import LAPTOP, PHONE, Chromium, Json

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / "build/playground"
ADDRESS = (BUILT / "index.html").as_uri()
STATUS = "document.getElementById('status').textContent"


class PlaygroundTest(unittest.TestCase):
    def setUp(self) -> None:
        self.page = Chromium("chromium")
        self.addCleanup(self.page.close)

    def tearDown(self) -> None:
        self.assertEqual(self.page.heard("Runtime.exceptionThrown", "Log.entryAdded"), [])
        fetched = [each["request"]["url"] for each in self.page.heard("Network.requestWillBeSent")]
        self.assertEqual([url for url in fetched[1:] if url.startswith("http")], [])

    def open(self, link: str = "", address: str = ADDRESS) -> None:
        self.page.open("about:blank")
        self.page.open(f"{address}#{link}")

    def wait_for(self, script: str, seconds: float = 15) -> Json:
        end = time.monotonic() + seconds
        while not (value := self.page.run(script)):
            self.assertLess(time.monotonic(), end, f"{script}\n{self.page.texts('.error, dd')}")
            time.sleep(0.02)
        return value

    def wait_for_text(self, selector: str, text: str) -> None:
        self.wait_for(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".some(e => e.checkVisibility() && e.textContent.includes({json.dumps(text)}))"
        )

    def type(self, selector: str, text: str) -> None:
        self.page.click(selector)
        self.page.run("document.activeElement.select()")
        self.page.call("Input.insertText", text=text)

    def tape(self, holder: str) -> Json:
        """What the page in the frame was given."""
        page = self.wait_for(f"document.querySelector('{holder} iframe:only-child')?.srcdoc")
        return json.loads(re.findall(r'<script id="tape".*?>(.*?)</script>', page)[0])

    def step_through_tape(self, holder: str, steps: int) -> None:
        self.wait_for(f"document.querySelector('{holder} iframe:only-child')?.style.opacity === ''")
        self.page.run(f"document.querySelector('{holder} iframe').focus()")
        self.page.press("ArrowRight", steps)

    def test_the_moons_are_learnt_within_two_seconds(self) -> None:
        self.open()
        self.wait_for(f"/(9[7-9]|100)% right/.test({STATUS})")
        milliseconds = self.page.run("performance.now()")
        print(f"97% of the moons are right {milliseconds:.0f} ms after opening")
        self.assertLess(milliseconds, 2000)

    def test_it_works_from_a_web_host_and_from_its_source(self) -> None:
        class Quiet(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_: object, **__: object) -> None:
                pass

        handler = functools.partial(Quiet, directory=str(ROOT / "build/site"))
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            self.page.open(f"http://127.0.0.1:{server.server_port}/docs/course/1_loss.html")
            link = self.page.run("document.querySelector('a[href*=playground]').href")
            for address in (urldefrag(link).url, (ROOT / "playground/index.html").as_uri()):
                self.open("example=squares", address)
                self.wait_for_text("dd", "109")

    def test_a_link_leads_to_the_same_step_and_its_tape(self) -> None:
        self.open("data=spirals")
        self.wait_for(f"/step \\d\\d/.test({STATUS})")
        self.page.click("#add-layer")
        self.wait_for_text("#layers", "layer4")
        self.page.click("#one-step")
        self.page.click("#open-tape")
        self.step_through_tape("#step-tape", 3)
        link = self.wait_for("location.hash.includes('tape=3') && location.hash.slice(1)")
        status, tape = self.page.run(STATUS), self.tape("#step-tape")
        loss = float(tape["entries"][-1]["outputs"][0]["value"]["real"][0])
        self.assertIn(f"loss {loss:.3g},", status)

        self.open(link)
        self.assertEqual(self.tape("#step-tape"), tape)
        self.assertEqual(self.page.run(STATUS), status)
        self.page.click("#close-tape")
        self.wait_for("!location.hash.includes('tape')")

    def test_training_stops_when_it_is_told_to(self) -> None:
        self.open()
        self.wait_for(STATUS)
        self.type("[name=rate]", "0.3")  # the click that follows also ends this edit
        self.page.click("#open-tape")
        self.assert_tape_is_of_the_last_step()
        self.open("layers=64,64,64,64,64,64&step=5000")
        self.wait_for_text("#play", "Pause")
        self.page.click("#open-tape")
        self.assert_tape_is_of_the_last_step()

    def assert_tape_is_of_the_last_step(self) -> None:
        self.tape("#step-tape")
        time.sleep(0.5)
        step = self.page.run(STATUS).split(",")[0]
        self.assertEqual(self.page.texts("#step-title"), [f"The tape of {step}"])

    def test_back_returns_to_what_was_typed(self) -> None:
        self.open("code=lr+%3D+0.01")
        self.assertEqual(self.wait_for("document.querySelector('#sliders input')?.value"), "0.01")
        self.page.run("examples.value = 'squares'; examples.onchange()")
        self.wait_for_text("dd", "109")
        self.page.run("history.back()")
        self.wait_for_text("dt", "∇lr")

    def test_numbers_change_and_the_step_stays(self) -> None:
        self.open("example=squares")
        self.step_through_tape("#code-tape", 6)
        self.wait_for("location.hash === '#example=squares&tape=6'")
        self.page.click("#sliders input")  # its middle is 0
        self.wait_for_text("dd", "tensor(1.)")
        link = self.wait_for("location.hash.startsWith('#code=x+%3D+0') && location.hash.slice(1)")
        self.open(link)
        self.step_through_tape("#code-tape", 1)
        self.wait_for("location.hash.endsWith('tape=7')")
        self.assertEqual(self.page.texts("dd"), ["tensor(0.)", "tensor(1.)"])

    def test_errors_appear_in_place_and_text_stays_text(self) -> None:
        markup = "</script><img src=x onerror=alert(1)>"
        self.open("code=" + quote(f"x = 1\ny = x {markup}"))
        self.wait_for_text("#code-error", "Line 2")
        self.assertEqual(self.page.texts("#code-error pre"), [f"y = x {markup}"])
        self.type("#editor", "zeros(100000, 100000)")
        self.wait_for_text("#code-error", "the playground allows")
        self.type("#editor", "x = ones(250000)\n" + "x = x + x + x + x + x\n" * 400)
        self.wait_for_text("#code-error", "memory")
        for label in "01":
            self.type("#editor", f"x = [[1, {label}]]\ncross_entropy(softmax(x, 1), [0])")
            self.wait_for_text("dd", "0.4" if label == "0" else "0.69")
            self.assertIn("came from softmax", self.page.texts("#warnings")[0])
        self.assertEqual(self.page.texts("#code-error, img"), [])

        for link, complaint in {
            "data=" + quote(markup): markup,
            "layers=100000": "from 1 to 64",
            "layers=many": "such as 16, 16",
            "rate=fast": "above 0",
            "optimizer=sgd&rate=1e30&activation=relu": "no longer finite",
        }.items():
            self.open(link)
            self.wait_for_text("#network-error", complaint)
            self.assertEqual(self.page.texts("img"), [])

    def test_every_example_and_every_link_of_the_manual_runs(self) -> None:
        self.open()
        links = {f"example={name}" for name in self.page.run("[...EXAMPLES.keys()]")}
        for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
            links |= set(re.findall(r"playground/index.html#(.*?)\)", page.read_text()))
        self.assertGreater(len(links), 15)
        for link in sorted(links):
            with self.subTest(link):
                self.open(link)
                self.wait_for(f"document.querySelector('dd') !== null || {STATUS}")
                self.assertEqual(self.page.texts(".error"), [])

    def test_it_fits_a_laptop_and_a_phone(self) -> None:
        for name, screen in {"laptop": LAPTOP, "phone": PHONE}.items():
            self.page.resize(screen)
            self.open("data=spirals&step=300")
            self.wait_for_text("#status", "step 300")
            self.assert_visible("#boundary", "#play", "#open-tape", "#status")
            if screen == LAPTOP:
                self.assert_visible("#loss", "#norms", "#layers")
            self.page.photograph(BUILT / f"{name}_network.png")
            self.open("example=neuron&tape=13")
            self.wait_for_text("dt", "∇w")
            self.assert_visible("#editor", "#sliders", "#results dd")
            self.page.photograph(BUILT / f"{name}_code.png")
            self.assertEqual(self.page.run("document.body.scrollWidth"), screen["width"])

    def assert_visible(self, *selectors: str) -> None:
        for selector in selectors:
            script = f"""{{
              const box = document.querySelector('{selector}').getBoundingClientRect();
              box.height > 0 && box.right <= innerWidth && box.bottom <= innerHeight;
            }}"""
            self.assertTrue(self.page.run(script), selector)


if __name__ == "__main__":
    unittest.main()
