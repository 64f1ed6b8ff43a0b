"""Grids of text in a terminal, HTML, Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

Style = Literal["text", "html", "markdown", "latex"]


class Grid(NamedTuple):
    title: str
    # Empty for a list of facts.
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    right_aligned: Sequence[bool]
    notes: Sequence[str] = ()


class Rendered:
    """Prints as text, and renders as HTML in a notebook, where long tables are shortened."""

    def grids(self, brief: bool) -> Sequence[Grid]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return render(self.grids(brief=True), "text")

    def _repr_html_(self) -> str:
        return render(self.grids(brief=True), "html")

    def to_text(self) -> str:
        return render(self.grids(brief=False), "text")

    def to_html(self) -> str:
        return render(self.grids(brief=False), "html")

    def to_markdown(self) -> str:
        return render(self.grids(brief=False), "markdown")

    def to_latex(self) -> str:
        return render(self.grids(brief=False), "latex")


def printable(text: str) -> str:
    """Spells out what would move a terminal's cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\xa0" else ascii(c)[1:-1] for c in text)


def for_spreadsheet(text: str) -> str:
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _for_html(text: str) -> str:
    import html

    # Notebooks typeset what stands between dollar signs, unless they are in separate elements.
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def _for_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|#~$!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


_LATEX = str.maketrans(
    {
        **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
        # After a row's end, these would be read as its options.
        **{symbol: f"{{{symbol}}}" for symbol in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "²": r"\textsuperscript{2}",
    }
)


def _for_latex(text: str) -> str:
    return printable(text).translate(_LATEX)


class _Format(NamedTuple):
    escape: Callable[[str], str]
    table: str
    title: str
    note: str
    between: str


_FORMATS = {
    "text": _Format(printable, "simple", "{}", "{}", "\n"),
    "html": _Format(_for_html, "unsafehtml", "<p><strong>{}</strong></p>", "<p>{}</p>", "\n"),
    "markdown": _Format(_for_markdown, "pipe", "**{}**", "{}", "\n\n"),
    "latex": _Format(_for_latex, "latex_raw", "\\noindent\\textbf{{{}}}", "\\noindent {}", "\n\n"),
}


def _table(grid: Grid, style: Style) -> str:
    from tabulate import tabulate

    form = _FORMATS[style]
    # A Markdown table must have a header row.
    headers = grid.headers or [""] * len(grid.right_aligned) * (style == "markdown")
    table = tabulate(
        [[form.escape(cell) for cell in row] for row in grid.rows],
        [form.escape(header) for header in headers],
        tablefmt="plain" if style == "text" and not headers else form.table,
        disable_numparse=True,
        colalign=["right" if right else "left" for right in grid.right_aligned],
    )
    if style != "html":
        return table
    # Notebooks align every cell to the right.
    padding = "padding: 0.15em 0.7em; text-align:"
    table = table.replace('style="text-align:', f'style="{padding}')
    table = re.sub("<(t[dh])>", rf'<\1 style="{padding} left;">', table)
    table = table.replace("<thead>", '<thead style="border-bottom: 1px solid">')
    return table.replace("<table>", '<table style="border-collapse: collapse; margin: 1em 0">')


def render(grids: Sequence[Grid], style: Style) -> str:
    import textwrap

    form = _FORMATS[style]
    sections = []
    for grid in grids:
        notes = [form.note.format(form.escape(note)) for note in grid.notes]
        parts = [form.title.format(form.escape(grid.title))] if grid.title else []
        parts += [_table(grid, style)] if grid.rows else []
        parts += [textwrap.fill(note, 96) for note in notes] if style == "text" else notes
        sections.append(form.between.join(parts))
    text = "\n\n".join(sections)
    return f'<div class="ols-native">\n{text}\n</div>' if style == "html" else text
