"""Turns `meson introspect --targets --tests` into a line for each executable and plugin.

A line holds its path and, if it is a test, a tab and its suites.
"""

import collections
import json
import sys

build = json.load(sys.stdin)

suites: dict[str, set[str]] = collections.defaultdict(set)
for test in build["tests"]:
    suites[test["cmd"][0]].update(suite.rpartition(":")[2] for suite in test["suite"])

for target in build["targets"]:
    if target["type"] in ("executable", "shared module") and target["build_by_default"]:
        path = target["filename"][0]
        print(path, " ".join(sorted(suites[path])), sep="\t")
