"""Each text's result in an evaluation, as a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from searchnb.documents import as_label
from searchnb.files.writing import write_table

if TYPE_CHECKING:
    from searchnb.evaluation.comparing import Comparison
    from searchnb.evaluation.metrics import Evaluation


def write_results(path: str, evaluation: Evaluation, comparison: Comparison | None = None) -> int:
    """In the format that the name says. A comparison adds the column `change`."""
    header = ["text", "label", "answer", "probability", "right"]
    if comparison is None:
        return write_table(path, header, evaluation.results())
    changes = {(d.text, d.label): "better" for d in comparison.better}
    changes |= {(d.text, d.label): "worse" for d in comparison.worse}

    def records() -> Iterator[dict[str, Any]]:
        for result in evaluation.results():
            label = result["label"]
            label = label if isinstance(label, str) else as_label(label or ())
            yield {**result, "change": changes.get((result["text"], label))}

    return write_table(path, [*header, "change"], records())
