"""oai_flags.py FOLDER COMPILER...: how to compile against the OpenAirInterface in FOLDER.

Prints the flags, and the paths of OAI's files that decide them, one a line. They are those with
which OAI compiled its own NR PHY, since its headers need them and its structures can depend on
them. Fails, with the reason, unless the plugin compiles that way. If only the part beyond LDPC does
not, it prints the reason to standard error, and the flags lack -DOAI_FITS_GNB.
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
    "build.ninja": r"^build CMakeFiles/TARGET\.dir/\S+\.c\.o:.*\n((?:  .*\n)+)",
    "CMakeFiles/TARGET.dir/flags.make": r"((?:.*\n)+)",
}

# A macro for the plugin, and the member whose presence it tells.
MEMBERS = {
    "OAI_HAS_DECODE_SEGMENTS": ("nrLDPC_TB_decoding_parameters_t", "segments"),
    "OAI_HAS_DONE": ("nrLDPC_slot_decoding_parameters_t", "done"),
}

GNB_HEADER = "PHY/defs_gNB.h"
# For the part beyond LDPC: a macro, a file under openair1, and the text whose presence it tells.
GNB_TEXTS = {
    "OAI_HAS_PRACH_ITEMS": (GNB_HEADER, r"\bprach_list_t prach_list\b"),
    "OAI_HAS_SLOT_MESSAGE": (
        "../openair2/NR_PHY_INTERFACE/NR_IF_Module.h",
        r"\(\*NR_slot_indication\)\(const nfapi_nr_slot_indication",
    ),
    # No header tells how the downlink's grid lies.
    "OAI_HAS_TRANSMIT_RING": ("SCHED_NR/nr_ru_procedures.c", r"\btxdataF_offset\b"),
    "OAI_HAS_FFT_SHIFT": ("SCHED_NR/nr_ru_procedures.c", r"\bfft_shift\("),
}


def target_flags(build: pathlib.Path, target: str) -> list[str]:
    for name, pattern in RECORDS.items():
        record = build / name.replace("TARGET", target)
        text = record.read_text() if record.is_file() else ""
        if found := re.search(pattern.replace("TARGET", target), text, re.M):
            values = re.findall(r"^(?:  |C_)(?:DEFINES|INCLUDES|FLAGS) = (.*)", found[1], re.M)
            return shlex.split(" ".join(values))
    return []


def recorded_flags(folder: pathlib.Path) -> tuple[pathlib.Path, list[str]]:
    for build in (folder / name for name in BUILD_FOLDERS):
        if flags := target_flags(build, "PHY_NR"):
            return build, flags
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


def gnb_flags(openair1: pathlib.Path, command: list[str]) -> list[str]:
    flags = []
    for macro, (name, pattern) in GNB_TEXTS.items():
        if not (openair1 / name).is_file():
            print(f"it has no {name} in {openair1}", file=sys.stderr)
            return []
        found = re.search(pattern, (openair1 / name).read_text(errors="replace"))
        flags.append(f"-D{macro}={int(bool(found))}")
    for source in sorted(ROOT.glob("client/oai/gnb/headers/*.c")):
        if errors := errors_of(command + flags, f'#include "{source.relative_to(ROOT)}"\n'):
            print(errors, file=sys.stderr)
            return []
    paths = [str(openair1 / name) for name, _ in GNB_TEXTS.values()]
    return [*paths, *flags, "-DOAI_FITS_GNB"]


def main(name: str, *compiler: str) -> None:
    folder = pathlib.Path(name).expanduser()
    build, recorded = recorded_flags(folder)
    folders, flags = split(build, recorded)
    # The MAC's header needs the generated ASN.1, which the PHY does not.
    mac_folders, _ = split(build, target_flags(build, "L2_NR"))
    folders += [each for each in mac_folders if each not in folders]
    header = next((each / HEADER for each in folders if (each / HEADER).is_file()), None)
    if not header:
        sys.exit(f"The OAI in {folder} has no {HEADER}. The plugin needs 2025.w20 or later.")

    # As system headers, OAI's are not held to our warnings.
    flags += [f"-isystem{each}" for each in folders]
    command = [*compiler, "-std=gnu11", "-D_GNU_SOURCE", f"-I{ROOT}"]
    command += [f"-I{ROOT}/{each}/include" for each in ("proto", "client/lib")]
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
    flags += gnb_flags(header.parents[HEADER.count("/")], command + flags)
    print(header, *flags, sep="\n")


main(*sys.argv[1:])
