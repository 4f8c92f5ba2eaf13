"""The pieces of a picture. Each is drawn large, shrunk for smooth edges, and cached."""

import functools
import math
import unicodedata
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageFilter, ImageFont

Sprite = Image.Image
Colour = str  # "#rrggbb" or "#rrggbbaa"

IVORY = "#fbf6e9"
MUTED = "#a9c9b9"
PLATE = "#0a2b22"
MINT = "#7ee2a8"  # tiles that may be played
GOLD = "#ffcf4d"  # the last move, and whose turn it is
CORAL = "#ff5e4d"  # open doubles and markers
BRASS = "#c9a55a"
SHADE = "#03181266"

NUMBER_COLOURS = (
    "#5c6670", "#0e9ad6", "#2e9e3f", "#e0312f", "#8a5426", "#1f45c4", "#d99a00", "#9437c9",
    "#00897b", "#2a2a38", "#f06a12", "#9c1544", "#607d9c", "#e5449b", "#78960f", "#4a2a8a",
    "#0b5d3b", "#b8715c", "#085c7a",
)  # fmt: skip

_ZOOM = 4
_PAD = 8  # around a tile, for its shadow or glow

# Pips on a grid, row by row.
_PIPS = (
    "... ... ...", "... .o. ...", "..o ... o..", "..o .o. o..", "o.o ... o.o", "o.o .o. o.o",
    "ooo ... ooo", "ooo .o. ooo", "ooo o.o ooo", "ooo ooo ooo", "oooo o..o oooo",
    "oooo ooo oooo", "oooo oooo oooo", "oooo ooooo oooo", "ooooo oooo ooooo", "ooooo ooooo ooooo",
    "oooo oooo oooo oooo", "ooo oooo ooo oooo ooo", "oooo ooo oooo ooo oooo",
)  # fmt: skip


def _smooth(width: int, height: int, paint: Callable[[ImageDraw.ImageDraw], None]) -> Sprite:
    """What `paint` draws at `_ZOOM` times the size."""
    large = Image.new("RGBA", (width * _ZOOM, height * _ZOOM))
    paint(ImageDraw.Draw(large))
    return large.reduce(_ZOOM)


def stamp(canvas: Image.Image, sprite: Sprite, x: float, y: float, anchor: float = 0.5) -> None:
    """Paste `sprite` with its middle at `y`, and its left (0), middle or right (1) at `x`."""
    corner = math.floor(x - anchor * sprite.width + 0.5), math.floor(y - sprite.height / 2 + 0.5)
    canvas.paste(sprite, corner, sprite)


@functools.lru_cache(maxsize=256)
def panel(width: int, height: int, radius: int, fill: Colour, edge: Colour | None = None) -> Sprite:
    box = 0, 0, width * _ZOOM - 1, height * _ZOOM - 1
    return _smooth(
        width, height, lambda pen: pen.rounded_rectangle(box, radius * _ZOOM, fill, edge, 2 * _ZOOM)
    )


_font = functools.cache(ImageFont.load_default)


@functools.lru_cache(maxsize=1024)
def label(text: str, size: int, colour: Colour = IVORY, most: int = 1000) -> Sprite:
    """One line of text, cut to `most` pixels. Its capitals are centred on the sprite's middle."""
    # The built-in font has little beyond ASCII.
    letters = unicodedata.normalize("NFKD", " ".join(text.split())[:200])
    text = "".join(c if " " <= c <= "~" else "?" for c in letters if not unicodedata.combining(c))
    font = _font(size * _ZOOM)
    while font.getlength(text) > most * _ZOOM:
        text = text.removesuffix("...")[:-1] + "..."
    origin = _ZOOM, round(size * _ZOOM * 1.35)
    return _smooth(
        math.ceil(font.getlength(text) / _ZOOM) + 2,
        2 * size,
        lambda pen: pen.text(origin, text, colour, font, "ls", stroke_width=1),
    )


def _paint_pips(pen: ImageDraw.ImageDraw, number: int, left: float, side: float) -> None:
    rows = _PIPS[number].split()
    across = max(map(len, rows))
    radius, reach = {3: (0.098, 0.255), 4: (0.079, 0.3), 5: (0.066, 0.32)}[max(across, len(rows))]
    radius, reach = radius * side, reach * side
    for row, marks in enumerate(rows):
        for column in (column for column, mark in enumerate(marks) if mark == "o"):
            x = left + side / 2 + reach * (2 * column + 1 - len(marks)) / (across - 1)
            y = side / 2 + reach * (2 * row / (len(rows) - 1) - 1)
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), NUMBER_COLOURS[number])


def _face(numbers: tuple[int, int] | None, unit: int) -> Sprite:
    side = unit * _ZOOM

    def paint(pen: ImageDraw.ImageDraw) -> None:
        box = 2, 2, 2 * side - 3, side - 3
        pen.rounded_rectangle(box, side * 0.15, IVORY if numbers else "#e9dfc4", "#cdbf9c", 3)
        if numbers is None:
            reach, middle = side * 0.2, side / 2
            pen.regular_polygon((side, middle, reach), 4, 45, BRASS)
            return
        pen.line((side, side * 0.14, side, side * 0.86), "#a89a78", _ZOOM)
        _paint_pips(pen, numbers[0], side * 0.01, side)
        _paint_pips(pen, numbers[1], side * 0.99, side)

    return _smooth(2 * unit, unit, paint)


@functools.lru_cache(maxsize=2048)
def domino(
    numbers: tuple[int, int] | None, unit: int, upright: bool, glow: Colour | None = None
) -> Sprite:
    """A tile whose halves are `unit` pixels square, first number left or on top; or its back."""
    face = _face(numbers, unit)
    if upright:
        face = face.transpose(Image.Transpose.ROTATE_270)
    size = face.width + 2 * _PAD, face.height + 2 * _PAD
    halo = Image.new("L", size)
    ring = 3 if unit > 20 else 2
    if glow:
        rim = panel(face.width + 2 * ring, face.height + 2 * ring, unit // 7 + ring, glow)
        halo.paste(rim.getchannel("A"), (_PAD - ring, _PAD - ring))
    else:
        halo.paste(150, (_PAD + 1, _PAD + 2), face)
    sprite = Image.new("RGBA", size, glow or "#000000")
    sprite.putalpha(halo.filter(ImageFilter.GaussianBlur(2.5 if glow else 1.5)))
    if glow:
        sprite.alpha_composite(rim, (_PAD - ring, _PAD - ring))
    sprite.alpha_composite(face, (_PAD, _PAD))
    return sprite


@functools.lru_cache(maxsize=256)
def end_badge(number: int, size: int, ring: Colour) -> Sprite:
    """The number that an open end needs, on that number's colour."""
    badge = panel(size, size, size // 2, NUMBER_COLOURS[number], ring).copy()
    digits = label(str(number), round(size * 0.55), "#ffffff")
    badge.alpha_composite(digits, ((size - digits.width) // 2, (size - digits.height) // 2))
    return badge


@functools.cache
def locomotive(colour: Colour) -> Sprite:
    """The marker: a little engine, facing right."""

    def paint(pen: ImageDraw.ImageDraw) -> None:
        pen.rounded_rectangle((4, 12, 64, 26), 5, colour)  # roof
        pen.rectangle((12, 20, 56, 86), colour)  # cab
        pen.rounded_rectangle((23, 32, 45, 52), 3, "#00000000")
        pen.rounded_rectangle((40, 44, 128, 86), 16, colour)  # boiler
        pen.ellipse((68, 32, 86, 54), colour)
        pen.polygon((92, 12, 120, 12, 113, 48, 99, 48), colour)  # funnel
        pen.polygon((116, 76, 126, 76, 142, 106, 120, 106), colour)  # cowcatcher
        for x, radius in ((34, 22), (76, 14), (105, 14)):
            box = x - radius, 112 - 2 * radius, x + radius, 112
            pen.ellipse(box, colour, "#00000000", 4)
            pen.ellipse((x - 4, 108 - radius, x + 4, 116 - radius), "#00000000")

    return _smooth(36, 30, paint)


@functools.lru_cache(maxsize=16)
def station(width: int, height: int, hub: tuple[int, int], lines: tuple[int, ...]) -> Sprite:
    """The round table at `hub`, with a line that curves to each height on the right edge."""
    hub_x, hub_y = hub

    def paint(pen: ImageDraw.ImageDraw) -> None:
        for line in lines:
            points = []
            for step in range(33):
                t = step / 32  # along a quadratic Bezier curve, which leaves the hub upright
                x = hub_x + (width - hub_x) * t * t
                y = line + (hub_y - line) * (1 - t) ** 2
                points.append((x * _ZOOM, y * _ZOOM))
            pen.line(points, BRASS + "aa", 2 * _ZOOM, "curve")

    sprite = _smooth(width, height, paint)
    sprite.alpha_composite(panel(104, 104, 52, PLATE, BRASS), (hub_x - 52, hub_y - 52))
    return sprite


@functools.lru_cache(maxsize=16)
def track(width: int) -> Sprite:
    def paint(pen: ImageDraw.ImageDraw) -> None:
        for x in range(8, width * _ZOOM, 14 * _ZOOM):
            pen.rectangle((x, 0, x + 3 * _ZOOM, 18 * _ZOOM), "#00140e30")
        for y in (4, 14):
            pen.line((0, y * _ZOOM, width * _ZOOM, y * _ZOOM), "#d8f0e026", 6)

    return _smooth(width, 18, paint)


def felt(width: int, height: int) -> Image.Image:
    """Green cloth, lit from above."""
    light = Image.radial_gradient("L").resize((width, height), Image.Resampling.BICUBIC)
    dark, bright = (Image.new("RGB", (width, height), green) for green in ("#0b3a2c", "#1b6b4d"))
    return Image.composite(dark, bright, light)
