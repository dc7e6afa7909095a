"""A model as a page, and its effects as a table."""

import html
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Page:
    """An HTML page that refers to nothing outside itself. A notebook shows it."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to a file, unless one is there that is not such a page."""
        start = self.html.partition("<title>")[0].encode()
        if Path(path).is_file():
            with open(path, "rb") as old:
                if old.read(len(start)) not in (b"", start):
                    raise FileExistsError(f"{path} is not a seqcog report, so it is not replaced by one")
        Path(path).write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the page's style apart from the notebook's.
        style = "width:100%;height:640px;border:1px solid #d5dae1;resize:vertical"
        return f'<iframe sandbox title="seqcog" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def effect_columns(effects: Sequence[dict[str, Any]], outputs: Sequence[Any]) -> dict[str, list[Any]]:
    """One row for each input, point or level, and output."""
    rows = [
        (effect["input"], measure, value, level, output, answer)
        for effect in effects
        for measure, value, level, answers in _points(effect)
        for output, answer in zip(outputs, answers, strict=True)
    ]
    names = ["input", "measure", "value", "level", "output", "answer"]
    return {name: [row[position] for row in rows] for position, name in enumerate(names)}


def _points(effect: dict[str, Any]) -> Iterator[tuple[str, float | None, str | None, list[float]]]:
    for curve in effect["curves"]:
        for point, answers in zip(curve["points"], curve["answers"], strict=True):
            yield curve["measure"], point, None, answers
    for bar in effect["levels"]:
        yield "level", None, bar["level"], bar["answer"]
    for case in ("other", "blank"):
        if case in effect:
            yield case, None, None, effect[case]
