"""Small programs for the command adapter."""

import sys


def python(code, *arguments):
    return [sys.executable, "-ISX", "utf8", "-c", f"import sys, os\n{code}", *arguments]


SEARCH = python(
    "for name in os.listdir():\n"
    "    try: print(*(line for line in open(name) if sys.argv[1] in line))\n"
    "    except FileNotFoundError: pass",
    "{{query}}",
)
