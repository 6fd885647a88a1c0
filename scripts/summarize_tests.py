"""Reads Meson's testlog.json, and prints why tests were skipped, then the totals."""

import collections
import json
import sys
import textwrap


def skip_reason(test: dict[str, str]) -> str:
    """A program that skips itself says why in its last line that is not cmocka's."""
    lines = (test.get("stdout", "") + test.get("stderr", "")).splitlines()
    own_lines = [line for line in lines if line.strip() and not line.startswith("[")]
    return own_lines[-1] if own_lines else "no reason given"


with open(sys.argv[1], encoding="utf-8") as log:
    tests = [json.loads(line) for line in log]

skipped = collections.defaultdict(list)
for test in tests:
    if test["result"] == "SKIP":
        skipped[skip_reason(test)].append(test["name"].rpartition(" / ")[2])

print()
for reason, names in skipped.items():
    print(reason)
    print(textwrap.fill(", ".join(sorted(names)), 100, initial_indent="    skipped: ",
                        subsequent_indent=" " * 13, break_on_hyphens=False))

results = collections.Counter(test["result"] for test in tests)
failed = len(tests) - results["OK"] - results["SKIP"]
print(f"{results['OK']} passed, {failed} failed, {results['SKIP']} skipped")
