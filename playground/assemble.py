"""Packs the WebAssembly into a script, and then the whole playground into one file.

usage: assemble.py LIBRARY.js FOLDER
A page that is opened from a file may fetch nothing, so all that it needs must be text.
"""

import base64
import gzip
import json
import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; worker-src blob:; "
    "script-src 'unsafe-inline' 'wasm-unsafe-eval'"
)


def main(script: Path, folder: Path) -> None:
    packed = gzip.compress(script.with_suffix(".wasm").read_bytes(), mtime=0)
    parts = {"script": script.read_text("utf-8"), "wasm": base64.b64encode(packed).decode()}
    compiled = "globalThis.COMPILED = " + json.dumps(parts).replace("<", "\\u003c") + ";\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "compiled.js").write_text(compiled, "utf-8")

    def inlined(tag: re.Match[str]) -> str:
        name = tag[1] or tag[2]
        text = compiled if name.endswith("compiled.js") else (HERE / name).read_text("utf-8")
        return f"<script>\n{text}" if tag[1] else f"<style>\n{text}</style>"

    page = (HERE / "index.html").read_text("utf-8")
    policy = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
    page = page.replace("<title>", policy + "<title>", 1)
    page = re.sub(r'<script src="(.+?)">|<link rel="stylesheet" href="(.+?)">', inlined, page)
    (folder / "index.html").write_text(page, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
