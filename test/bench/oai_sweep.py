#!/usr/bin/env python3
"""Compares the blocks that phyd and stock OAI lose, over seeded random cases of nr_ulsim.

With the plugins' folder it compares the decoders. Without, nr_ulsim must have been relinked, and it
compares the whole receivers. The fallback is off, so a daemon must be running at PHYD_SOCKET. The
exit status is 1 if phyd loses more in any case than sampling error explains, or passes a wrong
block.
"""

import argparse
import math
import os
import random
import re
import resource
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

LOWEST_DB, HIGHEST_DB = -12.0, 40.0
SEARCH_STEPS, SEARCH_BLOCKS = 7, 8
CARRIER_PRBS = (24, 24, 51, 51, 51, 106, 106, 273)
# Transform precoding takes only products of 2, 3 and 5.
PRECODED_PRBS = sorted(2**a * 3**b * 5**c for a in range(9) for b in range(6) for c in range(4))
# For --gains, each on 51 PRBs.
FADING_CASES = (
    "-m2 -z2 -gB,l,100", "-m16 -z2 -gC,l,100", "-m20 -z4 -gA,l,10",
    "-m16 -W2 -y2 -z4 -gC,l,100", "-m10 -W4 -y4 -z4 -gA,l,10")
SUMMARY = re.compile(r"n_errors \((\S+)\) \(negative CRC\), false_positive (\d+)/")
RECEIVED = re.compile(r"PUSCH: \d+ by phyd, 0 unsupported, 0 while")


@dataclass(frozen=True)
class Losses:
    first: int  # transmissions
    last: int  # blocks, after all rounds
    false_positives: int


@dataclass(frozen=True)
class Simulator:
    program: Path
    seed: int
    plugin: Sequence[str] = ()
    receiver: str = "off"

    def run(self, options: Sequence[str]) -> Losses:
        """OAI finds its libraries in the folder that it runs in."""
        done = subprocess.run(
            [self.program, *options, *self.plugin],
            cwd=self.program.parent,
            env=os.environ | {"OAI_RNGSEED": str(self.seed), "PHYD_OAI_FALLBACK": "off",
                              "PHYD_OAI_TIMEOUT_US": "10000000", "PHYD_OAI_PUSCH": self.receiver},
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        summary = SUMMARY.search(done.stdout)
        if not summary:
            sys.exit(f"{done.stdout[-2000:]}\nnr_ulsim {' '.join(options)} gave no result")
        if self.receiver == "on" and not RECEIVED.search(done.stdout):
            sys.exit(f"phyd did not receive all of {' '.join(options)}. Was nr_ulsim relinked?")
        errors = [int(round.split("/")[0]) for round in summary[1].split(",")]
        return Losses(errors[0], errors[-1], int(summary[2]))


def at_snr(snr_db: float, blocks: int, rounds: int) -> list[str]:
    return [f"-s{snr_db:.1f}", f"-S{snr_db + 0.1:.1f}", f"-n{blocks}", f"-v{rounds}"]


def draw_link(draw: random.Random) -> list[str]:
    layers = draw.choice((1, 1, 2, 2, 4))
    carrier = draw.choice(CARRIER_PRBS)
    prbs = draw.choice((carrier, draw.randint(1, carrier)))
    table = draw.randrange(2)
    precoded = layers == 1 and draw.random() < 0.35
    if precoded:
        prbs = max(count for count in PRECODED_PRBS if count <= prbs)
    # The higher of two draws, since high rates have the least room for wrong LLRs.
    mcs = max(draw.randint(0, 27 if table or precoded else 28) for _ in range(2))
    link = ["-I8", f"-q{table}", f"-m{mcs}", f"-R{carrier}", f"-r{prbs}", f"-W{layers}",
            f"-y{layers}", f"-z{draw.randint(layers, 4)}"]
    if precoded:
        link.append("-Z")
    if draw.random() < 0.5:
        link.append(f"-g{draw.choice('ABC')},l,{draw.choice((10, 100))}")
    return link


def snr_for_loss(simulator: Simulator, link: list[str], share: float = 0.5,
                 steps: int = SEARCH_STEPS, blocks: int = SEARCH_BLOCKS) -> float:
    """Where that share of first transmissions is lost; HIGHEST_DB if it is always more."""
    low, high = LOWEST_DB, HIGHEST_DB
    for _ in range(steps):
        middle = (low + high) / 2
        if simulator.run(link + at_snr(middle, blocks, 1)).first > share * blocks:
            low = middle
        else:
            high = middle
    return high


def print_gains(simulators: Sequence[Simulator], blocks: int, pool: ThreadPoolExecutor) -> None:
    searches = [[pool.submit(snr_for_loss, each, f"-I8 -R51 -r51 {case}".split(), 0.1, 9, blocks)
                 for each in simulators] for case in FADING_CASES]
    print(f"The SNR for 10% errors, with stock and with phyd; {HIGHEST_DB} if there is none")
    for case, (stock, phyd) in zip(FADING_CASES, searches):
        print(f"{stock.result():5.1f} {phyd.result():5.1f}  {case}", flush=True)


def draw_case(simulator: Simulator, index: int, blocks: int) -> list[str]:
    """With one round both get the very same slots. With four, only until they differ."""
    draw = random.Random(f"{simulator.seed} {index}")
    waterfall = HIGHEST_DB
    while waterfall == HIGHEST_DB:
        link = draw_link(draw)
        waterfall = snr_for_loss(simulator, link)
    snr_db, rounds = draw.choice((
        (waterfall, 1),
        (waterfall + draw.uniform(0, 3), 1),
        (draw.uniform(waterfall, HIGHEST_DB), 1),
        (HIGHEST_DB, 1),
        (waterfall - draw.uniform(0, 6), 4)))
    return link + at_snr(min(snr_db, HIGHEST_DB), blocks, rounds)


def is_worse(ours: int, theirs: int, blocks: int) -> bool:
    """By more than two standard deviations of the difference of two equal decoders."""
    rate = (ours + theirs) / (2 * blocks)
    return ours - theirs > 2 * math.sqrt(2 * blocks * rate * (1 - rate))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nr_ulsim", type=Path, help="the program, in OAI's build folder")
    parser.add_argument("plugins", type=Path, nargs="?", help="the folder of libldpc_phyd.so")
    parser.add_argument("--cases", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--blocks", type=int, default=100, help="in a case; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=8, help="cases at once; default: %(default)s")
    parser.add_argument("--gains", action="store_true", help="only compare five fading cases")
    arguments = parser.parse_args()

    # nr_ulsim keeps four layers' buffers on its stack.
    _, most_stack = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (most_stack, most_stack))
    simulator = Simulator(arguments.nr_ulsim.resolve(), arguments.seed)
    with_phyd = replace(simulator, receiver="on")
    if arguments.plugins:
        with_phyd = replace(simulator, plugin=[
            "--loader.ldpc.shlibversion", "_phyd",
            "--loader.ldpc.shlibpath", str(arguments.plugins.resolve())])
    pool = ThreadPoolExecutor(arguments.jobs)
    if arguments.gains:
        print_gains((simulator, with_phyd), arguments.blocks, pool)
        return 0

    def compare(index: int) -> tuple[list[str], Losses, Losses]:
        case = draw_case(simulator, index, arguments.blocks)
        return case, simulator.run(case), with_phyd.run(case)

    failed = stock_total = phyd_total = 0
    print("Lost by stock and by phyd: first transmissions; blocks after the last round")
    for case, stock, phyd in pool.map(compare, range(arguments.cases)):
        verdict = ""
        if phyd.false_positives:
            verdict = f"  {phyd.false_positives} FALSE POSITIVES"
        elif (is_worse(phyd.first, stock.first, arguments.blocks)
              or is_worse(phyd.last, stock.last, arguments.blocks)):
            verdict = "  WORSE"
        print(f"{stock.first:4} {phyd.first:4}  {stock.last:4} {phyd.last:4}  "
              f"{' '.join(case)}{verdict}", flush=True)
        failed += bool(verdict)
        stock_total += stock.first
        phyd_total += phyd.first
    print(f"{failed} of {arguments.cases} cases failed. Of {arguments.cases * arguments.blocks} "
          f"first transmissions stock lost {stock_total}, and phyd {phyd_total}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
