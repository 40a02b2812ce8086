"""Fuzzes searchnb's own parsers with atheris: `python -m bench.fuzz [--runs N] [TARGET]...`.

An input is a few edits to a sound file. Checksums are then made right again, as a stranger would,
so that the edits reach the code behind them. A finding is any error that is not searchnb's own, or
a run past the cap on time or memory. Kernels are interpreted, so a read out of bounds is an error.
"""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

SECONDS, MEGABYTES = 30, 1500  # for one input
PARSERS = ["searchnb.store", "searchnb.files", "searchnb.vectors", "searchnb.scoring"]
TARGETS = "manifest settings journal counts attachments export sources word_vectors".split()  # noqa: SIM905


def fuzz(names: list[str], runs: int, findings: Path, work: Path) -> None:
    """Does not return. The first input to fail at each place is kept in `findings`."""
    import atheris

    with atheris.instrument_imports(include=PARSERS):
        from bench.fuzz_targets import Targets
    from searchnb import SearchNBError
    from searchnb.runtime import jit

    jit._LOAD_MICROSECONDS = jit._COMPILE_MICROSECONDS = math.inf
    warnings.simplefilter("ignore")
    targets = Targets(work)

    def attempt(data: bytes) -> None:
        name = names[data[0] % len(names)] if data else names[0]
        try:
            getattr(targets, name)(data[1:])
        except SearchNBError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = [
                f for f in frames if f"{os.sep}searchnb{os.sep}" in f.filename or f is frames[0]
            ][-1]
            kept = findings / f"{name}-{Path(frame.filename).stem}-{frame.lineno}"
            if not kept.exists():
                kept.write_bytes(data[1:])
                print(f"{kept.name}: {error!r:.120} after {targets.edits!r:.200}", flush=True)

    (corpus := work / "corpus").mkdir()
    for seed in range(runs // 2):
        (corpus / str(seed)).write_bytes(random.Random(seed).randbytes(9 if seed % 4 else 25))
    options = f"-runs={runs} -max_len=41 -timeout={SECONDS} -rss_limit_mb={MEGABYTES} -verbosity=0"
    arguments = [*options.split(), f"-artifact_prefix={findings}/", str(corpus)]
    atheris.Setup([sys.argv[0], *arguments], attempt)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--findings", type=Path, help="Where to keep them. Default: a new folder.")
    parser.add_argument("--replay", type=Path, help="Run one finding, and show its traceback.")
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.work:
        fuzz(given.targets or TARGETS, given.runs, given.findings, given.work)
    with tempfile.TemporaryDirectory() as work:
        if given.replay:
            from bench.fuzz_targets import Targets

            target = getattr(Targets(Path(work)), given.replay.name.partition("-")[0])
            target(given.replay.read_bytes())
            return
        findings = given.findings or Path(tempfile.mkdtemp(prefix="findings-"))
        findings.mkdir(exist_ok=True)
        command = [*sys.argv[1:], "--work", work, "--findings", str(findings)]
        status = subprocess.run([sys.executable, "-m", "bench.fuzz", *command]).returncode
    count = len(list(findings.iterdir()))
    print(f"{count} findings in {findings}")
    sys.exit(1 if status or count else 0)


if __name__ == "__main__":
    main()
