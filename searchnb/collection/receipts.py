"""Receipts: what a write that carried a key was told, kept so that a retry is told the same.

A receipt is part of its write's commit, so it is exactly as durable. It is an event that stands
for no document: its subject is the key's hash, and the receipt takes the place of a file's name.
"""

import json
from typing import Any

from searchnb.collection.snapshot import Snapshot
from searchnb.collection.transaction import Transaction
from searchnb.documents import digest
from searchnb.store.journal import ABSENT


def key_hash(key: str) -> int:
    return digest(f"\3{key}")


def keep_receipt(transaction: Transaction, key: str, receipt: Any) -> None:
    """`receipt` is a JSON value. It is dropped if the transaction changes nothing."""
    subject, note = key_hash(key), transaction.file_number(json.dumps(receipt))
    transaction.events[subject] = transaction.event(
        subject, subject, ABSENT, transaction.number, note
    )


def find_receipt(snapshot: Snapshot, key: str) -> tuple[int, Any] | None:
    """The commit that holds this key's receipt, and the receipt."""
    for event in snapshot.journal.about([key_hash(key)]):
        if note := snapshot.journal.file(event):
            return event.origin, json.loads(note)
    return None
