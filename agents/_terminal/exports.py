"""A record as files for other programs: an animated round, and a score sheet."""

import io
from collections.abc import Sequence

from mexitrain_env import Game

from .._records import MatchRecord
from .._spreadsheet import csv_bytes
from .board import short_name
from .screen import printable

FRAME_MS, LAST_FRAME_MS = 600, 4000
_GIF_COLOURS = 64


def score_sheet_csv(record: MatchRecord) -> bytes:
    """A column for each seat; a row for each finished round, then the totals."""
    game = record.game
    first = game.round - len(game.histories) + 1
    names = [f"{printable(name)} (seat {seat})" for seat, name in enumerate(record.players)]
    rounds = [[index, *scores] for index, scores in enumerate(game.round_scores, first)]
    return csv_bytes([["round", *names], *rounds, ["total", *game.totals]])


def round_gif(positions: Sequence[Game], players: Sequence[str], seat: int) -> bytes:
    """A frame for each position, as `seat` saw it."""
    from PIL import Image

    from mexitrain_env._picture import render_picture

    names = [short_name(player) for player in players]

    def picture(game: Game) -> Image.Image:
        return Image.fromarray(render_picture(game.view(seat), names=names))

    # With one palette and no dithering, a frame stores only the pixels that have changed.
    samples = [picture(game) for game in positions[:: -max(len(positions) // 6, 1)]]
    width, height = samples[0].size
    strip = Image.new("RGB", (width, height * len(samples)))
    for index, sample in enumerate(samples):
        strip.paste(sample, (0, height * index))
    palette = strip.quantize(_GIF_COLOURS, Image.Quantize.MAXCOVERAGE)
    frames = (
        picture(game).quantize(palette=palette, dither=Image.Dither.NONE) for game in positions
    )
    durations = [FRAME_MS] * (len(positions) - 1) + [LAST_FRAME_MS]
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return file.getvalue()
