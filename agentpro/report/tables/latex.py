"""Write tables as LaTeX floats, which need the booktabs and graphicx packages, and typeset them."""

import re
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentpro.core.errors import StoreError
from agentpro.core.text import plain
from agentpro.report.tables.model import Grid, Printed

_COLUMNS_PER_FLOAT = 8
_LINES_PER_FLOAT = 36
_LETTERS_OF_A_NAME = 32
_LETTERS_OF_A_TITLE = 14
_FIGURES_ON_ONE_LINE = 2  # With more in a row, each interval goes under its mean.
_MARK = re.compile(r"^\{\[\}(\w+)\{\]\} ")
_MINUS = re.compile(r"(?<!\w)-(?=\d)")
_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_SIGNS |= {sign: f"{{{sign}}}" for sign in "[]*"}  # After a line's end, these would be read as its options.
_SIGNS |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_DOCUMENT = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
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
    line = re.sub(r"[^ -~–À-ÏÑ-Öß-ïñ-öØ-Ýø-ý]", "?", " ".join(plain(text).split()))
    return "".join(_SIGNS.get(sign, sign) for sign in line).replace("--", "-{}-").replace("–", "--")


def as_latex(*grids: Grid) -> str:
    """A float for each table. One that is too long or too wide for a page goes on in further floats."""
    floats = ["\n".join(lines) for grid in grids for lines in _floats(grid)]
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *floats]) + "\n"


def _floats(grid: Grid) -> Iterator[list[str]]:
    rows, caption = grid.printed(), grid.caption
    notes = [_MARK.sub(r"\\textsuperscript{\1}", escaped(note)) + r"\par" for note in grid.footnotes()]
    for left in range(1, len(grid.header), _COLUMNS_PER_FLOAT):
        columns = [0, *range(left, min(left + _COLUMNS_PER_FLOAT, len(grid.header)))]
        block = [[row[column] for column in columns] for row in rows]
        titles = [textwrap.wrap(grid.header[column], _LETTERS_OF_A_TITLE) for column in columns]
        for body in _pages(block, len(rows) - grid.baselines):
            yield [
                r"\begin{table}[htbp]",
                r"\centering\small\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{escaped(caption)}}}",
                r"\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{@{{}}l{'c' * (len(columns) - 1)}@{{}}}}",
                r"\toprule",
                _line([_stack(list(map(escaped, title)), "c", "b") for title in titles]),
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}}",
                r"\par\smallskip\raggedright\footnotesize",
                *notes,
                r"\end{table}",
            ]
            caption = "The table above, continued."


def _pages(rows: Sequence[Sequence[Printed]], first_baseline: int) -> Iterator[list[str]]:
    """The lines of the rows, in blocks that each fit a page."""
    long_cells = (sum(len(str(cell)) > _LETTERS_OF_A_TITLE for cell in row[1:]) for row in rows)
    stacked = max(long_cells, default=0) > _FIGURES_ON_ONE_LINE
    page: list[str] = []
    used = 0
    for number, (name, *cells) in enumerate(rows):
        name_lines = textwrap.wrap(name.value, _LETTERS_OF_A_NAME)
        height = max(1 + stacked, len(name_lines))
        if page and used + height > _LINES_PER_FLOAT:
            yield page
            page, used = [], 0
        if page and number == first_baseline:
            page.append(r"\midrule")
        elif page and stacked:
            page.append(r"\addlinespace[2pt]")
        figures = [_cell(cell, stacked=stacked) for cell in cells]
        page.append(_line([_stack(list(map(escaped, name_lines)), "l"), *figures]))
        used += height
    yield page


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stack(lines: Sequence[str], alignment: str, anchor: str = "t") -> str:
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _cell(cell: Printed, *, stacked: bool) -> str:
    value, interval = (_MINUS.sub("$-$", escaped(text)) for text in (cell.value, cell.interval))
    lines = [rf"\textbf{{{value}}}" if cell.bold else value]
    if cell.marks:
        lines[0] += rf"\textsuperscript{{{cell.marks}}}"
    if interval:
        ends = interval.replace(" to ", ", ").replace(r"\%", "")
        lines.append(rf"{{\scriptsize ({ends})}}")
    return _stack(lines, "c") if stacked else " ".join(lines)


def compile_table(source: Path, target: Path) -> bool:
    """Typeset a file from `as_latex` as a PDF. False if pdflatex is not installed."""
    if not (program := shutil.which("pdflatex")):
        return False
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(source, Path(folder, "table.tex"))
        Path(folder, "page.tex").write_text(_DOCUMENT, encoding="utf-8")
        line = [program, "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
        result = subprocess.run(line, cwd=folder, capture_output=True, text=True, errors="replace")
        if result.returncode:
            errors = (text for text in result.stdout.splitlines() if text.startswith("!"))
            raise StoreError(f"pdflatex could not typeset {source}: {next(errors, 'it gave no reason')}")
        shutil.copy(Path(folder, "page.pdf"), target)
    return True
