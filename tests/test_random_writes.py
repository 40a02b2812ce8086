"""Random writes of every kind, against a plain model of a collection."""

import random
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from searchnb import Classifier, InputError
from searchnb.counts.statistics import FREQUENCY
from tests.helpers import NEWS, counts

TEXTS = [text for _, text in NEWS[::6]]


class Model:
    """A set of (label, text, id), and for each version the stack of commits that decided on it."""

    def __init__(self):
        self.stacks = defaultdict(lambda: [(0, "absent")])
        self.commits = {}  # number: {version: (stack before, stack after)}, settings before, after
        self.undone_by = {}
        self.stop_words = []

    def state(self, version):
        return self.stacks[version][-1][1]

    def live(self):
        return {version for version in list(self.stacks) if self.state(version) == "live"}

    def commit(self, number, stacks, stop_words=None):
        old, self.stop_words = (
            self.stop_words,
            self.stop_words if stop_words is None else stop_words,
        )
        self.commits[number] = (
            {v: (self.stacks[v], stacks[v]) for v in stacks},
            old,
            self.stop_words,
        )
        self.stacks.update(stacks)

    def decide(self, number, states):
        if any((state == "live") != (self.state(v) == "live") for v, state in states.items()):
            self.commit(number, {v: [*self.stacks[v], (number, s)] for v, s in states.items()})

    def add(self, number, rows, importing):
        states = {}
        for row in rows:
            if not (importing and self.state(row) == "removed"):
                states.update({v: "removed" for v in self.live() if row[2] and v[2] == row[2]})
                states[row] = "live"
        self.decide(number, states)

    def undo(self, number, target):
        changes, old_words, new_words = self.commits[target]
        restored = {}
        for version, (before, after) in changes.items():
            kin = [v for v in list(self.stacks) if subject(v) == subject(version)]
            own = [v for v in kin if v in changes]
            moves = {(changes[v][0][-1][1] == "live", changes[v][1][-1][1] == "live") for v in own}
            together = own if {(True, False), (False, True)} <= moves else [version]
            in_the_way = any(
                self.state(v) == "live" or self.stacks[v][-1][0] > target
                for v in kin
                if v not in changes and v[2]
            )
            returning = any(
                changes[v][0][-1][1] == "live" != changes[v][1][-1][1] for v in together
            )
            if all(self.stacks[v][-1][0] == changes[v][1][-1][0] for v in together) and not (
                in_the_way and returning
            ):
                restored[version] = before
                if after[-1] == (target, "live"):
                    restored[version] = self.without_undone_additions(before, kin)
        words = old_words if new_words == self.stop_words != old_words else None
        if self.is_undone(target) and not restored and words is None:
            return False
        self.undone_by[number] = target
        self.commit(number, restored, words)
        return True

    def is_undone(self, number):
        return any(t == number and not self.is_undone(u) for u, t in self.undone_by.items())

    def without_undone_additions(self, stack, kin):
        while stack[-1][1] == "live" and self.is_undone(stack[-1][0]):
            if any(self.stacks[v][-1][0] == stack[-1][0] for v in kin):
                break
            stack = stack[:-1]
        return stack


def subject(version):
    return version[2] or version[1]


def damage(path, chance):
    """Harm one file in a way that loses no document and no history."""
    files = [p for p in sorted(Path(path).rglob("*.*")) if p.suffix not in (".volume", ".lock")]
    victim = chance.choice(files)
    data = victim.read_bytes()
    victim.write_bytes(data[:-1] + b"!")


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_writes_matches_the_model_and_a_fresh_build(make, tmp_path, seed):
    chance, method = random.Random(seed), ["search", "multinomial"][seed % 2]
    classifier, model = make(method=method), Model()
    copy = shutil.copytree(classifier.path, tmp_path / "copy")

    def rows(count):
        ids = chance.sample([None] * 12 + [*"1234"], count)
        return [(chance.choice("甲乙丙"), chance.choice(TEXTS), id) for id in ids]

    verbs = [
        "add",
        "add",
        "index",
        "remove",
        "relabel",
        "undo",
        "undo",
        "undo",
        "configure",
        "copy",
        "merge",
        "repair",
        "open",
    ]
    for _ in range(90):
        verb, number = chance.choice(verbs), classifier.commit + 1
        if verb in ("add", "index") or not model.live():
            offered = rows(chance.choice([1, 6]))
            classifier.add_many(offered, skip_removed=verb == "index", source=f"source {number}")
            model.add(number, offered, verb == "index")
        elif verb in ("remove", "relabel"):
            old = chance.choice(sorted(model.live(), key=str))
            new = chance.choice([c for c in "甲乙丙" if c != old[0]]) if verb == "relabel" else None
            handle = next(d.handle for d in classifier.documents() if d == old)
            classifier.correct({handle: new})
            model.decide(number, {old: "removed", **({(new, *old[1:]): "live"} if new else {})})
        elif verb == "undo":
            target = chance.choice(sorted(model.commits)[-chance.choice([1, 3, 30]) :])
            if model.undo(number, target):
                classifier.undo(target)
            else:
                with pytest.raises(InputError, match="already"):
                    classifier.undo(target)
        elif verb == "configure":
            words = sorted(chance.sample(["宣布", "冠军", "手机"], chance.randrange(2)))
            if classifier.configure(stop_words=words):
                model.commit(number, {}, words)
        elif verb == "copy":
            classifier.backup(copy := tmp_path / f"copy{chance.random()}")
        elif verb == "merge":
            older = make(Classifier.open(copy).documents(), stop_words=model.stop_words)
            classifier.merge(older)
            model.add(number, list(map(tuple, older.documents())), importing=True)
        elif verb == "repair":
            damage(classifier.path, chance)
            report = Classifier.check(classifier.path, repair=True)
            assert (report.repaired, report.lost) == (True, [])
        else:
            classifier = Classifier.open(classifier.path)
        assert sorted(map(tuple, classifier.documents()), key=str) == sorted(model.live(), key=str)
        assert list(classifier.info()["stop_words"]) == model.stop_words
    fresh = make(model.live(), stop_words=model.stop_words)
    assert counts(classifier) == counts(fresh)
    assert counts(classifier, FREQUENCY) == counts(fresh, FREQUENCY)
    assert Classifier.check(classifier.path).problems == []
