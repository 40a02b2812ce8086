"""What the fuzzer edits, and what it then asks of the result. Each 8 bytes of input are an edit."""

import contextlib
import gzip
import io
import json
import random
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

import searchnb.scoring.exported  # here, so that it is instrumented
from searchnb import Classifier, Reader, SearchNBError
from searchnb.files.unlabelled import read_texts
from searchnb.store.manifest import parse_manifest, seal
from searchnb.vectors.word2vec import read_word_vectors

VALUES = [None, True, 0, 1, -1, 2, 7, 2**31, 2**63, 0.5, 1e308, float("nan"), "", "a", "\ud800"]
VALUES += [[], [0], [[1]], {}, {"a": 1}]
PIECES = [b"\0", b"\xff", b"\xff" * 8, bytes(8), b"\x7f", b"\x01", b'"', b"\n", b"\r", b",", b"\t"]
PIECES += [b"[" * 2000, b"{", b"\\ud800", b"9" * 5000, b"\xef\xbb\xbf", b"-1", b" ", b"null"]
ROWS = [(f"c{n % 3}", f"w{n % 3} w{n + 3}", f"id{n}" if n % 2 else None) for n in range(9)]
VECTORS = "12 3\n" + "".join(f"w{n} {n % 3} {n % 2} 0.{n}\n" for n in range(12))


def _places(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, Any, tuple[Any, ...]]]:
    """Each container in a JSON value, with each of its keys. Long lists give their first few."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 8)):
            yield value, key, (*path, key)
            yield from _places(value[key], (*path, key))


def _zipped(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _members(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _sources() -> dict[str, bytes]:
    rows = [("label", "text"), *[("体育", "主队晋级决赛"), ("财经", "央行,下调利率")] * 3]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    csv = "".join(f'{label},"{text}"\r\n' for label, text in rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(workbook := io.BytesIO())
    return {
        "a.csv": csv.encode(),
        "gbk.csv": csv.encode("gbk"),
        "wide.txt": "\n".join(map("\t".join, rows)).encode("utf-16"),
        "fasttext.txt": "".join(f"__label__{c} {text}\n" for c, text in rows[1:]).encode(),
        "a.jsonl": "\n".join(map(json.dumps, records)).encode(),
        "a.json": json.dumps(records).encode(),
        "a.csv.gz": gzip.compress(csv.encode(), mtime=0),
        "a.zip": _zipped({f"{c}/{n}.txt": text.encode() for n, (c, text) in enumerate(rows)}),
        "a.xlsx": workbook.getvalue(),
    }


class Targets:
    def __init__(self, work: Path) -> None:
        self.work, self.edits = work, []
        self._sources = _sources()
        (vectors := work / "vectors.txt").write_text(VECTORS, "utf-8")
        self._sound = []
        for settings in {}, {"multi_label": True}, {"embeddings": vectors}:
            path = work / f"sound{len(self._sound)}"
            classifier = Classifier.create(path, segmenter="whitespace", **settings)
            classifier.add_many(ROWS)
            classifier.relabel(ROWS[0][1], old="c0", new="c1")
            classifier.remove(*ROWS[2][:2])
            classifier.refit()
            classifier.export(path.with_suffix(".snb"))
            self._sound.append(path)

    def _choose(self, data: bytes, choices: Any) -> Any:
        return random.Random(data[:2]).choice(sorted(choices))

    def _edits(self, data: bytes) -> Iterator[tuple[int, int, int]]:
        self.edits = []
        return struct.iter_unpack("<xxIBB", data[: len(data) // 8 * 8])

    def _edited_bytes(self, sound: bytes, data: bytes) -> bytes:
        edited = bytearray(sound)
        for place, how, which in self._edits(data):
            at = place % (len(edited) + 1)
            piece = PIECES[which % len(PIECES)] if which % 4 else bytes([how])
            self.edits.append((at, how % 8, piece[:8]))
            if how % 8 < 6:  # most keep the length
                edited[at : at + len(piece)] = piece[: len(edited) - at]
            else:
                edited[at : at if how % 8 == 6 else at + which] = piece
        return bytes(edited)

    def _edited_json(self, value: Any, data: bytes) -> Any:
        for place, how, which in self._edits(data):
            if places := list(_places(value)):
                container, key, path = places[place % len(places)]
                if how % 8:
                    container[key] = json.loads(json.dumps(VALUES[which % len(VALUES)]))
                else:
                    del container[key]
                self.edits.append((*path, container[key] if how % 8 else "deleted"))
        return value

    def _copy(self, data: bytes) -> tuple[Path, Any]:
        shutil.rmtree(path := self.work / "edited", ignore_errors=True)
        shutil.copytree(self._choose(data, self._sound), path)
        return path, json.loads((path / "manifest.json").read_bytes())["content"]

    def _use(self, path: Path, manifest: bytes) -> None:
        (path / "manifest.json").write_bytes(manifest)
        classifier = Classifier.open(path)
        for use in (
            classifier.info,
            lambda: classifier.classify_many(["w1 w4", "w2"]).as_dicts(2),
            lambda: [commit.as_dict() for commit in classifier.history()],
            lambda: classifier.search("w1"),
            lambda: Classifier.check(path),
            classifier.undo,
            lambda: classifier.add("c1", "w1 w9"),
        ):
            with contextlib.suppress(SearchNBError):
                use()

    def _file(self, data: bytes, wanted: str) -> None:
        """Edit a file whose path matches, and give the manifest its new checksum."""
        path, content = self._copy(data)
        files = dict(parse_manifest(content).shared_files())
        if names := [name for name in files if Path(name).match(wanted)]:
            file = path / (name := self._choose(data[1:], names))
            if name.endswith(".json"):
                edited = seal(self._edited_json(json.loads(file.read_bytes())["content"], data))
            else:
                edited = self._edited_bytes(file.read_bytes(), data)
            file.write_bytes(edited)
            text = json.dumps(content).replace(str(files[name]), str(zlib.crc32(edited)))
            self._use(path, seal(json.loads(text)))

    def manifest(self, data: bytes) -> None:
        path, content = self._copy(data)
        self._use(path, seal(self._edited_json(content, data)))

    def settings(self, data: bytes) -> None:
        self._file(data, "settings/*.json")

    def journal(self, data: bytes) -> None:
        self._file(data, "journal/*")

    def counts(self, data: bytes) -> None:
        self._file(data, "counts/*")

    def attachments(self, data: bytes) -> None:
        self._file(data, "settings/*.data")

    def export(self, data: bytes) -> None:
        sound = self._choose(data, self._sound).with_suffix(".snb").read_bytes()
        members, how = _members(sound), sum(data[:2]) % 4
        if how == 1:
            name = self._choose(data[1:], members)
            members[name] = self._edited_bytes(members[name], data)
            self.edits.append(name)
        elif how:
            header = self._edited_json(json.loads(members["searchnb.json"]), data)
            members["searchnb.json"] = json.dumps(header).encode()
        path = self.work / "edited.snb"
        path.write_bytes(_zipped(members) if how else self._edited_bytes(sound, data))
        classifier = Classifier.open(path)
        classifier.info(), len(classifier), classifier.labels
        classifier.classify_many(["w1 w4", "w2", ROWS[0][1]]).as_dicts(2)
        classifier.classify("w1", precision=0.5)

    def sources(self, data: bytes) -> None:
        sound = self._sources[name := self._choose(data, self._sources)]
        if name.endswith(".xlsx") and sum(data[:2]) % 4:
            members, sheet = _members(sound), "xl/worksheets/sheet1.xml"
            edited = _zipped({**members, sheet: self._edited_bytes(members[sheet], data)})
        elif name.endswith(".json") and sum(data[:2]) % 2:
            edited = json.dumps(self._edited_json(json.loads(sound), data)).encode()
        else:
            edited = self._edited_bytes(sound, data)
        self.edits.append(name)
        (path := self.work / name).write_bytes(edited)
        with contextlib.suppress(SearchNBError):
            list(Reader(path))
        list(read_texts(str(path), searchnb.ReadOptions(), 100))

    def word_vectors(self, data: bytes) -> None:
        binary = b"3 2\n" + b"".join(b"w%d %b\n" % (n, struct.pack("<2f", n, 1)) for n in range(3))
        sound = self._choose(data, [VECTORS.encode(), binary, gzip.compress(binary, mtime=0)])
        (path := self.work / "edited.vec").write_bytes(self._edited_bytes(sound, data))
        list(read_word_vectors(str(path)))
