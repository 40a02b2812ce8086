"""Kills a writer at random moments, and wears a collection with single writes."""

import itertools
import random
import subprocess
import sys
import time

from bench.common import build, disk_use, heading, row, run_parts, seconds
from bench.corpora import read, shuffled, texts
from searchnb import Classifier

State = dict[str, tuple[str, str]]  # id: label and text


def _step(number: int, state: State, classifier: Classifier | None) -> None:
    """One write, which depends only on its number and the state. It is made on both."""
    chance = random.Random(number)
    label = f"类{chance.randrange(6)}"
    verb = chance.choice(["add", "add", "many", "remove", "relabel", "refit", "compact"])
    if verb in ("add", "many") or not state:
        rows = [
            (f"类{chance.randrange(6)}", f"第{number}批第{i}条新闻", f"{number}-{i}")
            for i in range(8 if verb == "many" else 1)
        ]
        state.update({id: (label, text) for label, text, id in rows})
        if classifier:
            classifier.add_many(rows)
    elif verb in ("remove", "relabel"):
        id = chance.choice(sorted(state))
        _, text = state.pop(id)
        if verb == "relabel":
            state[id] = label, text
        if classifier:
            classifier.correct({id: label if verb == "relabel" else None})
    elif classifier and verb == "refit":
        classifier.refit()
    elif classifier:
        Classifier.check(classifier.path, compact=True)


def _state(classifier: Classifier) -> State:
    return {str(id): (label, text) for label, text, id in classifier.documents()}


def _write_until_killed(path: str, first: int) -> None:
    classifier = Classifier.open(path)
    state = _state(classifier)
    classifier.refit()  # so that imports are done before the clock starts
    for number in itertools.count(first):
        print(number, flush=True)
        _step(number, state, classifier)


def kills(count: int = 200) -> None:
    chance, outcomes = random.Random(0), {"before": 0, "after": 0}
    for kill in range(count):
        if kill % 20 == 0:
            path = build([]).path
        state = _state(Classifier.open(path))
        command = [sys.executable, "-m", "bench.durability", "--writer", path, str(kill * 1000)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            assert writer.stdout
            started = [writer.stdout.readline()]
            time.sleep(chance.uniform(0, 0.15))
            writer.kill()
            *finished, last = map(int, started + writer.stdout.readlines())
        for number in finished:
            _step(number, state, None)
        before = dict(state)
        _step(last, state, None)
        found = _state(Classifier.open(path))
        assert found in (before, state), f"kill {kill} left a state in between"
        assert Classifier.check(path), f"kill {kill} left damage"
        outcomes["before" if found == before else "after"] += 1
    heading(f"{count} kills, each followed by a check", "state", "times")
    for outcome, times in outcomes.items():
        row(f"as {outcome} the interrupted write", [times])


def wear() -> None:
    rows, test = shuffled(read("thucnews", "train")), texts(read("thucnews", "test"))
    heading("10,000 headlines", "made by", "files", "MB", "µs a text")

    def report(name: str, classifier: Classifier) -> None:
        time = min(seconds(classifier.classify_many, test, threads=1) for _ in range(3))
        row(name, [*disk_use(classifier.path), time / len(test) * 1e6], 1)

    report("one build", build(rows[:10_000]))
    grown = build([])
    for document in rows[:10_000]:
        grown.add(*document)
    report("single appends", grown)
    for document in rows[10_000:12_000]:
        grown.add(*document)
        grown.remove(*document)
    report("then 2,000 rounds of add and remove", grown)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--writer"]:
        _write_until_killed(sys.argv[2], int(sys.argv[3]))
    run_parts({"kills": kills, "wear": wear})
