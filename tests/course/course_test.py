"""Uses scripts/course as students and instructors do. SPOOLGRAD_PREFIX names an installed library.

The class Starters is no test of the project, since a student may have solved the exercises in
place. .ci/run runs it.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

from shortcuts import ENGINE, LESSONS, Shortcut

ROOT = Path(__file__).resolve().parents[2]
ENGINE_FOLDER = "examples/build_your_own/engine"
EXERCISES_FOLDER = "examples/lessons/exercises"


class CourseTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="spoolgrad course é "))
        self.addCleanup(shutil.rmtree, self.folder)

    def course(self, *arguments: object, root: Path = ROOT) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-B", root / "scripts/course", *arguments]
        return subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, text=True
        )

    def grade(self, submission: Path, *arguments: object) -> dict[str, Any]:
        file = Path(tempfile.mkdtemp(dir=self.folder)) / "points.json"
        done = self.course("grade", *arguments, "--submission", submission, "--json", file)
        self.assertTrue(file.exists(), done.stderr)
        report: dict[str, Any] = json.loads(file.read_text())
        self.assertEqual(done.returncode, int(report["score"] < report["max_score"]))
        return report

    def solutions(self) -> Path:
        submission = Path(tempfile.mkdtemp(dir=self.folder))
        shutil.copytree(ROOT / ENGINE_FOLDER, submission / ENGINE_FOLDER)
        shutil.copytree(ROOT / "examples/lessons/solutions", submission / EXERCISES_FOLDER)
        return submission


class Tool(CourseTest):
    def grade_changed(self, track: str, change: Shortcut, *arguments: object) -> None:
        submission = self.solutions()
        folder = ENGINE_FOLDER if track == "engine" else EXERCISES_FOLDER
        (file,) = (submission / folder).glob(f"{change.exercise}.*")
        text = file.read_text()
        self.assertEqual(text.count(change.old), 1, change)
        file.write_text(text.replace(change.old, change.new))
        report = self.grade(submission, track, change.exercise.split("_")[0], *arguments)
        self.assertEqual(report["score"], 0, change)
        self.assertIn(change.complaint, report["tests"][0]["output"], change)

    def test_the_solutions_get_full_marks(self) -> None:
        report = self.grade(self.solutions(), "--seed", 1)
        self.assertEqual([test for test in report["tests"] if test["output"]], [])
        self.assertEqual((report["score"], report["max_score"]), (220, 220))

    def test_shortcuts_score_nothing(self) -> None:
        changes = [("engine", each) for each in ENGINE] + [("lessons", each) for each in LESSONS]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(self.grade_changed, *change, "--seed", 1) for change in changes]
        for job in jobs:
            with self.subTest():
                job.result()

    def test_a_program_that_misbehaves_loses_only_its_own_points(self) -> None:
        for statement, complaint in {
            "std::exit(0);": "ended before the check did",
            "std::abort();": "It crashed: Abort",
            'for (;;) std::puts("again");': "stopped after 1 seconds",
            "return oops;": "It does not compile",
        }.items():
            line = "const T share = "
            self.grade_changed(
                "engine", Shortcut("2_backward", line, statement + line, complaint), "--seconds", 1
            )

    @unittest.skipUnless(sys.platform == "linux", "needs AddressSanitizer")
    def test_a_sanitizer_names_the_students_line(self) -> None:
        dangling = Shortcut(
            "1_tape", "[y](const T& grad)", "[&y](const T& grad)", " at engine/1_tape.h:"
        )
        with mock.patch.dict(os.environ, CXXFLAGS="-g -fsanitize=address"):
            self.grade_changed("engine", dangling)

    def test_a_students_copy(self) -> None:
        copy = self.folder / "my copy"
        self.assertEqual(self.course("copy", copy).returncode, 0)
        answers = [
            answer.strip()
            for file in (ROOT / ENGINE_FOLDER).iterdir()
            for answer in re.findall(r"BEGIN SOLUTION(.*?)// END", file.read_text(), re.DOTALL)
        ]
        everything = b"".join(file.read_bytes() for file in copy.rglob("*") if file.is_file())
        self.assertGreater(len(answers), 30)
        self.assertEqual([each for each in answers if each.encode() in everything], [])
        self.assertEqual(
            [*copy.rglob("solutions"), *copy.rglob("shortcuts.py"), *copy.glob(".git")], []
        )
        self.assertIn("1_tape.h:", self.course("grade", "engine", 1, root=copy).stdout)
        self.assertIn("exists already", self.course("copy", copy).stderr)

        # Each starter fails by itself, after those before it are solved.
        def grade_starter(file: Path) -> Any:  # noqa: ANN401
            submission = self.solutions()
            shutil.copy(file, submission / ENGINE_FOLDER)
            return self.grade(submission, "engine", file.name.split("_")[0])["tests"][0]

        files = list((copy / ENGINE_FOLDER).iterdir())
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for file, test in zip(files, pool.map(grade_starter, files)):  # noqa: B905
                self.assertEqual(test["score"], 0)
                self.assertRegex(test["output"], rf"engine/{file.name}:\d+ is not written yet")

    def test_a_copy_can_start_later(self) -> None:
        self.course("copy", "later", "--solved", 2)
        later = self.folder / "later"
        self.assertEqual(self.course("run", "engine", 2, root=later).returncode, 0)
        self.assertIn('"name":"x"', (self.folder / "tape.html").read_text())
        self.assertIn("todo();", (later / ENGINE_FOLDER / "3_array.h").read_text())

    def test_the_engine_is_timed_against_spoolgrad(self) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for done in pool.map(lambda number: self.course("run", "engine", number), (8, 9, 10)):
                self.assertRegex(done.stdout, r"\nspoolgrad +\d+\.\d+ ms", done.stderr)

    @unittest.skipUnless(Path("/usr/share/datasets/fashion-mnist").exists(), "no Fashion-MNIST")
    def test_the_engine_learns_fashion_mnist(self) -> None:
        self.assertRegex(self.course("run", "engine", 7).stdout, r"epoch 3: .* accuracy 0\.8[4-9]")

    def test_wrong_calls(self) -> None:
        for complaint, arguments in {
            "numbers 1 to 10": ["grade", "engine", 11],
            "no copy of the course": ["grade", "--submission", self.folder],
            "no folder": ["grade", "--json", self.folder / "missing" / "points.json"],
            "pass --data FOLDER": ["run", "engine", 7, "--data", self.folder],
        }.items():
            done = self.course(*arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(complaint, done.stderr)


class Starters(CourseTest):
    def test_the_lessons_starters_compile_and_score_nothing(self) -> None:
        report = self.grade(ROOT, "lessons")
        self.assertEqual((report["score"], report["max_score"]), (0, 120))
        for test in report["tests"]:
            self.assertNotRegex(test["output"], "does not compile|crashed|Do this exercise without")


if __name__ == "__main__":
    unittest.main()
