"""Has Graphviz draw the files of write_dot, and reads the pictures."""

import subprocess
import unittest
from xml.etree import ElementTree

from pages import FOLDER, NAMES, PROGRAM


class Picture:
    def __init__(self, name: str) -> None:
        done = subprocess.run(
            [PROGRAM, "-Tsvg", FOLDER / f"{name}.dot"], capture_output=True, check=False
        )
        complaints = [line for line in done.stderr.splitlines() if b"Fontconfig" not in line]
        if done.returncode != 0 or complaints:
            raise AssertionError(f"{name}.dot: {done.stderr!r}")
        self.root = ElementTree.fromstring(done.stdout)

    def texts(self, kind: str, tag: str = "text") -> list[str]:
        """The lines of each node, edge or cluster."""
        return [
            "\n".join(line.text or "" for line in group.findall(f"{{*}}{tag}")).replace("\xa0", " ")
            for group in self.root.findall(f".//{{*}}g[@class='{kind}']")
        ]


class GraphvizTest(unittest.TestCase):
    def test_entries_and_edges(self) -> None:
        picture = Picture("scalars")
        titles = ["a", "b", "mul(a, b)", "pow(a, 4)", "loss = add(%2, %3)"]
        nodes = [f"{title}\n%{i}  float32 []" for i, title in enumerate(titles)]
        self.assertCountEqual(picture.texts("node"), nodes)
        edges = ["n0->n2", "n1->n2", "n0->n3", "n2->n4", "n3->n4"]
        self.assertCountEqual(picture.texts("edge", "title"), edges)

    def test_modules_are_clusters(self) -> None:
        clusters = Picture("transformer").texts("cluster")
        for label, count in {"layers": 1, "0": 1, "1": 1, "self_attn": 2, "norm2": 2}.items():
            self.assertEqual(clusters.count(label), count, label)

    def test_names_stay_text(self) -> None:
        picture = Picture("names")
        leaves = [text.rpartition("\n")[0] for text in picture.texts("node")]
        for name in [*NAMES[:-2], "nul" + 3 * "\ufffd", 400 * "w" + "…"]:
            self.assertIn(name, leaves)
            self.assertIn(name, picture.texts("cluster"))

    def test_odd_tapes(self) -> None:
        for name, count in {"empty": 0, "leaf": 1, "freed": 5, "recurrent": 8}.items():
            self.assertGreaterEqual(len(Picture(name).texts("node")), count, name)


if __name__ == "__main__":
    unittest.main()
