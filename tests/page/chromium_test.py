"""Opens the pages of write_html in Chromium, and uses them as a reader would."""

import unittest
from pathlib import Path

from chromium import LAPTOP, PHONE, SHIFT, Chromium
from pages import FOLDER, NAMES, PROGRAM

PICTURE_FAULTS = (Path(__file__).parent / "picture_faults.js").read_text()


class PageTest(unittest.TestCase):
    page: Chromium

    @classmethod
    def setUpClass(cls) -> None:
        cls.page = Chromium(PROGRAM)
        cls.addClassCleanup(cls.page.close)

    def open(self, name: str) -> Chromium:
        self.page.open(FOLDER / f"{name}.html")
        return self.page

    def tearDown(self) -> None:
        """No page logs an error, or asks for anything but itself."""
        self.assertEqual(self.page.heard("Runtime.exceptionThrown", "Log.entryAdded"), [])
        self.assertEqual(len(self.page.heard("Network.requestWillBeSent")), 1)

    def assert_shown(self, selector: str, *texts: str) -> None:
        self.assertEqual(self.page.texts(selector), list(texts))

    def test_keys_step_forward_and_then_backward(self) -> None:
        page = self.open("scalars")
        self.assert_shown("h1", "Tape of loss")
        page.press("ArrowLeft")
        self.assert_shown("#counter", "0 / 10")
        names = ["a", "b", "mul", "pow", "add"]
        forward = [f"forward%{i}{name}" for i, name in enumerate(names)]
        backward = [text.replace("forward", "backward") for text in reversed(forward)]
        for heading in [*forward, *backward, backward[-1]]:
            page.press("ArrowRight")
            self.assert_shown("h2", heading)
        page.press("Home")
        self.assert_shown("#counter", "0 / 10")
        page.press("End")
        page.press("ArrowLeft")
        self.assert_shown("h2", "backward%1b")

    def test_a_step_shows_the_rule_the_values_and_the_gradients(self) -> None:
        page = self.open("scalars")
        page.click(".box", "mul")
        self.assert_shown(".now .math", "%2 = a · b = 2 · 3 = 6")
        self.assert_shown(".value td", "2", "3", "6")
        self.assert_shown(".gradient")

        page.click("#to-backward")
        self.assert_shown(".now .math", "∇%2 = ∇loss = 1", "∇%3 = ∇loss = 1")
        page.click("#next")
        self.assert_shown(".box.active .name", "pow(·, 4)")
        self.assert_shown(".now .math", "∇a += ∇%3 · 4 · a ^ (4 − 1) = 1 · 4 · 2 ^ (4 − 1) = 32")
        page.click("#next")
        self.assert_shown(".now .math", "∇a += ∇%2 · b = 1 · 3 = 3", "∇b = ∇%2 · a = 1 · 2 = 2")
        self.assert_shown(
            ".gradient figcaption", "∇%2, from %4", "∇a, one of 2 shares", "∇b, handed on"
        )
        self.assert_shown(".gradient td", "1", "3", "2")
        self.assert_shown(".box .gradient", "∇ 1", "∇ 1", "∇ 1")

        page.click(".tensor .link", "%0")
        self.assert_shown(".gradient figcaption", "∇a, the sum of 2 shares")
        self.assert_shown(".gradient td", "35")
        page.click("#previous")
        self.assert_shown("#counter", "9 / 10")
        page.click("#slider")
        self.assert_shown("#counter", "5 / 10")
        page.press("ArrowRight")
        self.assert_shown("#counter", "6 / 10")

    def test_rules_use_the_readers_names(self) -> None:
        page = self.open("letters")
        self.assertCountEqual(page.texts(".box .number"), [f"%{i}" for i in range(8)])
        for step, lines in {
            2: ["b = y · y = (−3) · (−3) = 9"],
            4: ["a = b / s = 9 / 2 = 4.5"],
            8: ["x = s · s′,  s′ = sigmoid s = 0"],
            12: ["∇y += ∇%4 · 2 · y = 0.5 · 2 · (−3) = −3"],
            13: ["∇b = ∇a / s = 0.5 / 2 = 0.25", "∇s = −∇a · b / s² = −0.5 · 9 / 2² = −1.125"],
        }.items():
            page.run(f"show({step})")
            self.assert_shown(".now .math", *lines)

    def test_one_name_stands_for_one_tensor(self) -> None:
        page = self.open("rewritten")
        page.press("ArrowRight")
        for line in ("y = b · 3 = 2 · 3 = 6", "y = %1 + 1 = 6 + 1 = 7", "%3 = y · b′"):
            page.press("ArrowRight")
            self.assert_shown(".now .math", line)

    def test_a_tensor_that_is_both_inputs_has_two_edges(self) -> None:
        page = self.open("letters")
        page.click(".box", "b = mul")
        tips = page.run("document.querySelector('.flow .tip').getAttribute('d')").split("M")[1:]
        self.assertEqual(len(set(tips)), 2)

    def test_images_have_a_tile_for_each_channel(self) -> None:
        page = self.open("images")
        sizes = "[...document.querySelectorAll('.tiles .heat')].map(e => [e.width, e.height])"
        page.press("ArrowRight")
        self.assertEqual(page.run(sizes), [[28, 28]] * 2)
        page.run("goTo(entries.find(entry => entry.operation === 'relu'))")
        self.assertEqual(page.run(sizes), [[26, 26]] * 32)
        page.run("goTo(entries.at(-1))")
        self.assert_shown(".tiles + p", "the first 32 of 64 channels, 24 × 24")

    def test_a_phone_shows_the_gradients_without_scrolling(self) -> None:
        self.page.resize(PHONE)
        self.addCleanup(self.page.resize, LAPTOP)
        for name in ("scalars", "letters", "transformer", "images", "recurrent"):
            with self.subTest(name):
                hidden = self.open(name).run("""entries.filter((entry) => {
                  show(stepOf(entry, true));
                  const panel = byId('panel').getBoundingClientRect();
                  const boxes = [...document.querySelectorAll('figure.gradient')]
                    .map((figure) => figure.getBoundingClientRect());
                  return boxes.length === 0 || boxes.some(({height, bottom, right}) =>
                    height === 0 || bottom > panel.bottom || right > panel.right);
                }).map((entry) => entry.operation)""")
                self.assertEqual(hidden, [])
                self.assertEqual(self.page.run("document.body.scrollWidth"), PHONE["width"])

    @unittest.skipUnless((FOLDER / "tape.html").exists(), "the course's solutions are not built")
    def test_the_tape_of_the_courses_engine(self) -> None:
        page = self.open("tape")
        self.assertEqual(page.run(PICTURE_FAULTS), [])
        page.press("ArrowRight", 6)
        self.assert_shown(".now .math", "∇column = ∇%2 · row", "∇row = ∇%2 · column")
        self.assert_shown(".gradient td", *["1"] * 6, "60", "60", "3", "3", "3")
        page.press("End")
        self.assert_shown("td", "1", "2", "60", "60")

    def test_modules_fold_and_unfold(self) -> None:
        page = self.open("transformer")
        at_first = page.texts(".box .name")
        self.assertLessEqual(len(at_first), 15)
        self.assertIn("+ self_attn", at_first)
        self.assertIn("+ layers.1", at_first)
        self.assertGreaterEqual(page.run("viewport.scale"), 0.75)

        page.click(".box", "self_attn")
        self.assertIn("in_proj_weight", page.texts(".box .name"))
        page.click(".frame-title", "self_attn")
        self.assertEqual(page.texts(".box .name"), at_first)
        page.press("Enter")
        self.assertIn("in_proj_weight", page.texts(".box .name"))

        page.click("#fold-all")
        self.assert_shown(".box .name", "x", "+ layers", "square", "loss = mean")
        page.press("ArrowRight", 3)
        self.assert_shown(".box.active .name", "+ layers")
        page.press("ArrowRight", modifiers=SHIFT)
        self.assert_shown(".box.active .name", "square")
        page.press("ArrowLeft")
        page.click(".module .link")
        self.assert_shown(".box.active .name", "layer_norm")
        page.click("#unfold-all")
        self.assertEqual(len(page.texts(".box")), page.run("entries.length"))

    def test_pictures_are_clean(self) -> None:
        for name in ("scalars", "transformer", "recurrent", "tangle", "running_sum", "letters"):
            with self.subTest(name):
                page = self.open(name)
                self.assertEqual(page.run(PICTURE_FAULTS), [])
                page.run("setAllOpen(true)")
                self.assertEqual(page.run(PICTURE_FAULTS), [])
                page.run("for (let at = 0; at <= lastStep; at += 1 + (lastStep >> 6)) show(at)")

    def test_a_running_sum_stays_narrow(self) -> None:
        self.assertLess(self.open("running_sum").run("viewport.width"), 600)

    def test_each_kind_of_tensor(self) -> None:
        page = self.open("kinds")
        page.click("#unfold-all")
        for name, numbers in {
            "matrix": ["0", "0.25", "0.5", "0.75", "1", "1.25"],
            "edges": ["∞", "−∞", "1e−30", "−1.23e7"],
            "half": ["0.5"] * 4,
            "complex": ["1−2i"],
        }.items():
            page.run(f"goTo(entries.find(entry => entry.name === '{name}'))")
            self.assert_shown("td", *numbers)
        page.click(".box", "empty")
        self.assert_shown("figure p", "no elements")
        page.click(".box", "many complex")
        self.assert_shown(".statistics span", "min |z|5", "max |z|5", "mean |z|5", "std |z|0")
        page.click(".box", "far")
        self.assertIn("std1.01", page.texts(".statistics span"))

        page.click("#trouble")
        self.assert_shown("h2 .name", "spoilt")
        self.assert_shown(".statistics span", "min−50", "max149", "mean49.5", "std57.3")
        self.assert_shown(".count", "1 NaN", "1 infinite")
        heat = "document.querySelector('.heat').getContext('2d')"
        image = page.run(f"[...{heat}.getImageData(0, 0, 20, 10).data]")
        cells = [image[i : i + 4] for i in range(0, len(image), 4)]
        self.assertEqual(cells[1], [16, 16, 16, 255])  # NaN
        self.assertEqual(cells[199], [36, 99, 220, 255])  # the largest
        self.assertEqual(cells[50][3], 0)  # zero
        red, _, blue, _ = cells[0]  # negative
        self.assertGreater(red, blue)

        page.click(".box", "GRU")
        self.assert_shown(
            ".rule .math", "%1 = GRU::forward(inputs)", "∇inputs = GRU::backward(∇%1)"
        )

    def test_the_first_bad_gradient_is_offered(self) -> None:
        self.open("scalars")
        self.assert_shown("#trouble")
        self.open("steep").click("#trouble")
        self.assert_shown("h2", "backward%2sqrt")
        self.assert_shown(".gradient td", "1", "1", "∞", "0.25")

    def test_a_mask_is_no_trouble_and_hides_none(self) -> None:
        self.open("masked")
        self.assert_shown("#trouble")
        self.open("overflow")
        self.assert_shown("#trouble", "First infinity: %5")

    def test_a_module_whose_call_was_not_seen_folds_whole(self) -> None:
        self.open("unseen_calls").click("#fold-all")
        self.assert_shown(".box .name", "+ first", "exp", "+ second", "sum")

    def test_names_stay_text(self) -> None:
        page = self.open("names")
        page.click("#unfold-all")
        shown = page.run("""entries.flatMap((entry, i) => {
          show(i + 1);
          return [...document.querySelectorAll('#panel .name')].map(e => e.textContent);
        })""")
        for name in NAMES:
            is_short = len(name) <= 20 and "\n" not in name
            for text in (name, f"in {name}", "a constant" if is_short else f"{name}, a constant"):
                self.assertIn(text, shown)
        self.assertEqual(page.run("document.title"), f"Tape of …{NAMES[2][-28:]}")
        self.assert_shown("img, #panel script, #graph script")
        self.assertEqual(page.run("document.body.scrollWidth"), 1280)

    def test_tapes_that_lack_something(self) -> None:
        self.open("empty").press("ArrowRight")
        self.assert_shown("h2", "The tape is empty")
        self.open("leaf").press("End")
        self.assert_shown("td", "1", "1", "1", "1")
        self.open("not_kept").press("ArrowRight", 2)
        self.assert_shown("figure p", "not kept: see KeepValuesGuard")
        self.page.press("ArrowRight", 2)
        self.assert_shown(".now .math", "%3 = %2 + 2 = 18 + 2 = 20")
        page = self.open("freed")
        self.assertIn("Backward stopped early", page.texts(".problem")[0])
        page.press("End")
        self.assert_shown(".gradient p", "none arrives")

    def test_thousands_of_entries(self) -> None:
        page = self.open("chain")
        self.assertLessEqual(len(page.texts(".box")), 42)
        page.click("#slider")
        page.click(".module .link")
        self.assert_shown(".box.active .name", "sin")
        self.assertLessEqual(len(page.texts(".box")), 100)
        page.click("#unfold-all")
        self.assertEqual(page.run("document.querySelectorAll('.box').length"), 5002)
        page.press("End")
        self.assert_shown("#counter", "10004 / 10004")


if __name__ == "__main__":
    unittest.main()
