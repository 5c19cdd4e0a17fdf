"""What the tests know of the files that write_pages.cpp writes."""

import os
from pathlib import Path

FOLDER = Path(os.environ["PAGES"])
PROGRAM = os.environ["PROGRAM"]

# The names in the tape "names", as text. Bytes that are not UTF-8 have been replaced.
NAMES = [
    'say "hi" \\ \\N \\n &amp; &lt;',
    "two\nlines",
    "</script><script>document['title']='ran'</script>",
    "<!--<script><img src=x onerror=\"document['title']='ran'\">",
    "\ufffd\ufffd( café 猫",
    "{{tape}} {} $& __proto__ ends in \\",
    "nul\0\x01\uffff",
    "w" * 20000,
]
