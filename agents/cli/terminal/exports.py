"""A record as files for other programs: an animated round, and a score sheet."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mexitrain_env import Game
from mexitrain_env.compiler.records import Array
from mexitrain_env.game.pictures.picture import render_picture

from ...formats.records import MatchRecord
from ...formats.spreadsheet import csv_bytes
from ...formats.text import printable
from .board import seat_names

FRAME_MS = 600
LAST_FRAME_MS = 4000
_HALF_PALETTE = 127  # a GIF has 256 colours, and one must be left to mean "unchanged"


def score_sheet_csv(record: MatchRecord) -> bytes:
    """A column for each seat; a row for each finished round, then the totals."""
    game = record.game
    first = game.round - len(game.histories) + 1
    names = [f"{printable(name)} (seat {seat})" for seat, name in enumerate(record.players)]
    rounds = [[index, *scores] for index, scores in enumerate(game.round_scores, first)]
    return csv_bytes([["round", *names], *rounds, ["total", *game.totals]])


def round_gif(positions: Sequence[Game], players: Sequence[str], seat: int) -> bytes:
    """A frame for each position, as `seat` saw it."""
    names = seat_names(players)

    def picture(game: Game) -> Array:
        return render_picture(game.view(seat), names=names)

    # With one palette and no dithering, a frame stores only the pixels that have changed.
    stride = max(len(positions) // 6, 1)
    palette = _palette([picture(game) for game in positions[::-stride]])
    frames = (
        Image.fromarray(picture(game)).quantize(palette=palette, dither=Image.Dither.NONE)
        for game in positions
    )
    durations = [FRAME_MS] * (len(positions) - 1) + [LAST_FRAME_MS]
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return file.getvalue()


def _palette(pictures: Sequence[Array]) -> Image.Image:
    """Half the colours go to the large areas, which would band, and half to small details."""
    sample = Image.fromarray(np.concatenate(pictures)[::2, ::2])
    halves = [
        sample.quantize(_HALF_PALETTE, method).getpalette() or []
        for method in (Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE)
    ]
    palette = Image.new("P", (1, 1))
    palette.putpalette(halves[0] + halves[1])
    return palette
