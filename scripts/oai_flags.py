"""oai_flags.py FOLDER COMPILER...: how to compile against the OpenAirInterface in FOLDER.

Prints the path of OAI's LDPC interface header and then the flags, one a line. They are those with
which OAI compiled its own NR PHY, since its headers need them and its structures can depend on
them. Fails, with the reason, unless the plugin compiles that way.
"""

import pathlib
import re
import shlex
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
HEADER = "PHY/CODING/nrLDPC_coding/nrLDPC_coding_interface.h"
BUILD_FOLDERS = ["cmake_targets/ran_build/build", "build", "."]

# Where each of CMake's generators writes the flags.
RECORDS = {
    "build.ninja": r"^build CMakeFiles/PHY_NR\.dir/\S+\.c\.o:.*\n((?:  .*\n)+)",
    "CMakeFiles/PHY_NR.dir/flags.make": r"((?:.*\n)+)",
}

# A macro for the plugin, and the member whose presence it tells.
MEMBERS = {
    "OAI_HAS_DECODE_SEGMENTS": ("nrLDPC_TB_decoding_parameters_t", "segments"),
    "OAI_HAS_DONE": ("nrLDPC_slot_decoding_parameters_t", "done"),
}


def recorded_flags(folder: pathlib.Path) -> tuple[pathlib.Path, list[str]]:
    for build in (folder / name for name in BUILD_FOLDERS):
        for name, pattern in RECORDS.items():
            record = build / name
            found = re.search(pattern, record.read_text(), re.M) if record.is_file() else None
            if found:
                values = re.findall(r"^(?:  |C_)(?:DEFINES|INCLUDES|FLAGS) = (.*)", found[1], re.M)
                return build, shlex.split(" ".join(values))
    sys.exit(
        f"{folder} has no build of OAI in {' or '.join(BUILD_FOLDERS[:-1])}, and is none itself. "
        "Build OAI first, or name the folder that it was built in."
    )


def split(build: pathlib.Path, recorded: list[str]) -> tuple[list[pathlib.Path], list[str]]:
    """The folders to include from, and the other flags that can change what a header means."""
    folders, others = [], []
    flags = iter(recorded)
    for flag in flags:
        if flag == "-isystem" or flag.startswith("-I"):
            folders.append((build / (next(flags) if flag == "-isystem" else flag[2:])).resolve())
        elif flag.startswith(("-D", "-U", "-m")):
            others.append(flag)
    return folders, others


def errors_of(command: list[str], source: str) -> str | None:
    run = subprocess.run(
        command + ["-fsyntax-only", "-xc", "-"], input=source, text=True, capture_output=True
    )
    if run.returncode == 0:
        return None
    return "\n".join(re.findall(r".*error.*", run.stderr)[:8]) or f"failed: {run.stderr}"


def main(name: str, *compiler: str) -> None:
    folder = pathlib.Path(name).expanduser()
    folders, flags = split(*recorded_flags(folder))
    header = next((each / HEADER for each in folders if (each / HEADER).is_file()), None)
    if not header:
        sys.exit(f"The OAI in {folder} has no {HEADER}. The plugin needs 2025.w20 or later.")

    # As system headers, OAI's are not held to our warnings.
    flags += [f"-isystem{each}" for each in folders]
    command = [*compiler, "-std=gnu11", "-D_GNU_SOURCE", f"-I{ROOT}"]
    include = f'#include "{HEADER}"\n'
    if errors := errors_of(command + flags, include):
        sys.exit(f"The headers in {folder} don't compile. Let OAI's build finish first.\n{errors}")

    for macro, (structure, member) in MEMBERS.items():
        probe = f"{include}int offset = __builtin_offsetof({structure}, {member});\n"
        flags.append(f"-D{macro}={int(not errors_of(command + flags, probe))}")
    if errors := errors_of(command + flags, '#include "client/oai/layout_headers.c"\n'):
        sys.exit(
            f"The plugin does not fit the LDPC interface in {header}. If this OAI is earlier than "
            f"2025.w20, upgrade it; if not, client/oai/layout_headers.c must follow it.\n{errors}"
        )
    print(header, *flags, sep="\n")


main(*sys.argv[1:])
