"""A results table in LaTeX. It needs only the booktabs package, and is split to fit a page."""

import re
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentpro.core.errors import StoreError
from agentpro.core.text import plain
from agentpro.report import words
from agentpro.report.results_table import Entry, ResultsTable, marks

_COLUMNS_PER_TABLE = 3
_LINES_PER_TABLE = 36
_LETTERS_PER_LINE = 70  # Across the whole width of an article, with room for a ragged edge.
_TEXT_WIDTH = 0.86  # The share of that width which is left after the gaps between columns.
_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_SIGNS |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_SIGNS |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_DOCUMENT = r"""\documentclass{article}
\usepackage{booktabs}
\pagestyle{empty}
\begin{document}
\input{table.tex}
\end{document}
"""


def escaped(text: str) -> str:
    r"""Text that LaTeX prints as it is. A letter that its default fonts lack becomes a question mark.

    >>> print(escaped(r"5% of \x_é 牌"))
    5\% of \textbackslash{}x\_é ?
    """
    line = re.sub(r"[^ -~À-ÏÑ-Öß-ïñ-öØ-Ýø-ý]", "?", " ".join(plain(text).split()))
    return "".join(_SIGNS.get(sign, sign) for sign in line)


def as_latex(table: ResultsTable) -> str:
    """One float for each block of rows and columns, and then the notes."""
    floats = []
    for left in range(0, len(table.columns), _COLUMNS_PER_TABLE):
        columns = table.columns[left : left + _COLUMNS_PER_TABLE]
        floats += ["\n".join(_float(table, rows, columns)) for rows in _pages(table.rows, len(columns))]
    notes = [rf"{{\footnotesize\raggedright\noindent {_breakable(note)}\par}}" for note in table.notes]
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *floats, "\n".join(notes)]) + "\n"


def _widths(columns: int) -> tuple[float, float]:
    """The shares of the line that go to the rows' names, and to each column of figures."""
    figures = 0.2 if columns > 1 else 0.36
    return _TEXT_WIDTH - figures * columns, figures


def _pages(rows: Sequence[str], columns: int) -> Iterator[list[str]]:
    """The rows, in blocks that each fit a page once their names are wrapped."""
    letters = round(_widths(columns)[0] * _LETTERS_PER_LINE)
    lines_of_a_figure = 3 if columns > 1 else 1
    page: list[str] = []
    used = 0
    for row in rows:
        lines = max(lines_of_a_figure, len(textwrap.wrap(row, letters)))
        if page and used + lines > _LINES_PER_TABLE:
            yield page
            page, used = [], 0
        page.append(row)
        used += lines
    yield page


def _float(table: ResultsTable, rows: Sequence[str], columns: Sequence[str]) -> Iterator[str]:
    stacked = len(columns) > 1  # With several columns, an interval goes under its mean.
    names_width, figures_width = _widths(len(columns))
    yield from (
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{escaped(table.caption)}}}",
        r"\smallskip",
    )
    layout = f"p{{{names_width:.2f}\\linewidth}}" + f"p{{{figures_width}\\linewidth}}" * len(columns)
    yield from (rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", r"\toprule")
    yield _line(["Method", *(_breakable(table.title(column)) for column in columns)])
    for row in rows:
        if row in (rows[0], *table.baselines[:1]):
            yield r"\midrule"
        cells = [_cell(table.entries.get((row, column)), table.score, stacked=stacked) for column in columns]
        yield _line([_breakable(row), *cells])
    yield from (r"\bottomrule", r"\end{tabular}", r"\end{table}")


def _line(cells: Sequence[str]) -> str:
    return " & ".join(rf"\raggedright {cell}" for cell in cells) + r" \tabularnewline"


def _cell(entry: Entry | None, score: str, *, stacked: bool) -> str:
    if not (entry and entry.estimate):
        return escaped(entry.status) if entry and entry.status else "--"
    mean = _with_minus_signs(words.number(entry.estimate["mean"], score))
    interval = _with_minus_signs(f"({words.interval(entry.estimate, score)}){marks(entry)}")
    gap = r"\newline " if stacked else " "
    return (rf"\textbf{{{mean}}}" if entry.best else mean) + gap + rf"{{\scriptsize {interval}}}"


def _with_minus_signs(figures: str) -> str:
    return escaped(figures).replace("-", "$-$")


def _breakable(text: str) -> str:
    """Model names and paths have no spaces at which to wrap."""
    return re.sub(r"(/|:|\\_)(?=\S)", r"\1\\allowbreak{}", escaped(text))


def compile_table(source: Path, target: Path) -> bool:
    """Typeset a file from `as_latex` as a PDF. False if pdflatex is not installed."""
    if not (program := shutil.which("pdflatex")):
        return False
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(source, Path(folder, "table.tex"))
        Path(folder, "page.tex").write_text(_DOCUMENT, encoding="utf-8")
        line = [program, "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
        result = subprocess.run(
            line, cwd=folder, capture_output=True, text=True, errors="replace", check=False
        )
        if result.returncode:
            errors = (text for text in result.stdout.splitlines() if text.startswith("!"))
            raise StoreError(f"pdflatex could not typeset {source}: {next(errors, 'it gave no reason')}")
        shutil.copy(Path(folder, "page.pdf"), target)
    return True
