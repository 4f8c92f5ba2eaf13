"""The frame of an HTML report, which needs no other file and runs no script."""

import html
from collections.abc import Mapping

from mexitrain_env import Rules

from ..formats.text import LONGEST_MESSAGE, printable
from .runner import versions
from .summaries import Cells

INK, MUTED, AHEAD, BEHIND = "#1f2933", "#7b8794", "#1b7f79", "#c8553d"

_STYLE = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: {INK}; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
h1 {{ margin-bottom: 0 }} h2 {{ margin: 2rem 0 0 }} p {{ color: #52606d; margin-top: .25rem }}
img {{ width: 100%; min-width: 40rem; margin-top: 1rem }} .wide {{ overflow-x: auto }}
table {{ border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }}
th, td {{ padding: .4rem .7rem; border-bottom: 1px solid #e4e7eb; text-align: right;
         white-space: nowrap }}
th:first-child {{ text-align: left; white-space: normal; min-width: 9rem }}
thead th {{ border-bottom: 2px solid {INK} }} tbody th {{ font-weight: 500 }}
summary {{ cursor: pointer }}
"""


def page(
    title: str, body: str, rules: Rules, hashes: Mapping[str, str | None], style: str = ""
) -> bytes:
    settings = rules.to_dict() | versions()
    files = "".join(
        f"<li>{escaped(name)}: {escaped(digest)}</li>" for name, digest in hashes.items() if digest
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escaped(title)}</title>
<style>{_STYLE}{style}</style>
<h1>{escaped(title)}</h1>
{body}
<h2>Settings</h2>
<p>{" · ".join(escaped(f"{name}: {value}") for name, value in settings.items())}</p>
{files and f"<details><summary>SHA-256 of each agent's file</summary><ul>{files}</ul></details>"}
</html>
""".encode()


def escaped(words: str) -> str:
    return html.escape(printable(words, LONGEST_MESSAGE))


def table(rows: Cells) -> str:
    return marked_up_table([[escaped(cell) for cell in row] for row in rows])


def marked_up_table(rows: Cells, kind: str = "") -> str:
    """Its cells are HTML already."""
    heading = "".join(f'<th scope="col">{cell}</th>' for cell in rows[0])
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'
        for name, *cells in rows[1:]
    )
    head = f"<thead><tr>{heading}</tr></thead>"
    return f'<div class="wide"><table class="{kind}">{head}\n{body}</table></div>'
