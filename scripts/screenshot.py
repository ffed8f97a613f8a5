#!/usr/bin/env python3
"""Draw docs/tui.svg from the real TUI in tmux, and docs/page.png from the web page in Chromium."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, ROWS = 100, 30
CELL_WIDTH, CELL_HEIGHT = 8.4, 17
BACKGROUND, FOREGROUND = "#1b1f27", "#d8dee9"
PALETTE = ["#1b1f27", "#f2777a", "#99cc99", "#ffcc66", "#7aa6ed", "#cc99cc", "#66cccc", "#d8dee9"]


@dataclass(frozen=True)
class Style:
    colour: str = FOREGROUND
    bold: bool = False
    faint: bool = False
    reverse: bool = False

    def after(self, sequence: str) -> "Style":
        style, codes = self, iter(int(code or 0) for code in sequence.split(";"))
        for code in codes:
            if code == 38:
                code = 30 + [next(codes), next(codes)][1] % 8
            style = {
                0: Style(),
                1: replace(style, bold=True),
                2: replace(style, faint=True),
                7: replace(style, reverse=True),
                39: replace(style, colour=FOREGROUND),
            }.get(code, replace(style, colour=PALETTE[code - 30]) if 30 <= code < 38 else style)
        return style


def capture() -> str:
    subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        size = ["-x", str(COLUMNS), "-y", str(ROWS)]
        subprocess.run(
            [*tmux, "new-session", "-d", *size, f"{ROOT}/target/debug/tfwire demo"], check=True
        )
        try:
            for _ in range(100):
                time.sleep(0.2)
                screen = subprocess.check_output(
                    [*tmux, "capture-pane", "-p", "-e", "-N"], text=True
                )
                if "(missing)" in screen:
                    return screen
            raise SystemExit("the demo never showed its finding")
        finally:
            subprocess.run([*tmux, "kill-server"], check=True)


def shapes(screen: str) -> Iterator[str]:
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column, top = 1, (row + 0.5) * CELL_HEIGHT
        for sequence, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b]+)", line):
            if not text:
                style = style.after(sequence)
                continue
            if style.reverse:
                box = (
                    f'x="{column * CELL_WIDTH:.1f}" y="{top}" width="{len(text) * CELL_WIDTH:.1f}"'
                )
                yield f'<rect {box} height="{CELL_HEIGHT}" fill="{style.colour}"/>'
            looks = f'fill="{BACKGROUND if style.reverse else style.colour}"'
            looks += ' font-weight="bold"' * style.bold + ' opacity="0.6"' * style.faint
            # Each word is placed by itself, so that no font's widths can shift a column.
            for word in re.finditer(r"\S+", text):
                left, width = (column + word.start()) * CELL_WIDTH, len(word[0]) * CELL_WIDTH
                place = f'x="{left:.1f}" y="{top + 13}" textLength="{width:.1f}"'
                yield f"<text {place} {looks}>{escape(word[0])}</text>"
            column += len(text)


def photograph_page() -> None:
    recording = ROOT / "tests/runs/recorded-kubernetes-failures/recording.jsonl.gz"
    with tempfile.TemporaryDirectory() as folder:
        export = ["export", str(recording), "--format", "html", "--output", f"{folder}/page.html"]
        subprocess.run([ROOT / "target/debug/tfwire", *export], check=True)
        browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars"]
        browser += ["--disable-background-networking", f"--user-data-dir={folder}"]
        picture = ["--window-size=1000,1500", f"--screenshot={ROOT}/docs/page.png"]
        subprocess.run([*browser, *picture, f"file://{folder}/page.html"], check=True)


def main() -> None:
    size = f'width="{(COLUMNS + 2) * CELL_WIDTH:.0f}" height="{(ROWS + 1) * CELL_HEIGHT}"'
    font = 'font-family="monospace" font-size="14"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        f'<rect {size} rx="6" fill="{BACKGROUND}"/>',
    ]
    (ROOT / "docs/tui.svg").write_text("\n".join([*head, *shapes(capture()), "</svg>\n"]))
    photograph_page()


if __name__ == "__main__":
    main()
