"""Tiles, trains, turns and scores as lines of coloured text. Colour is never the only sign."""

import itertools
import re
import string
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from mexitrain_env import Event, Game, Move, Tile, View
from mexitrain_env.engine.round_rules import CHICKENFOOT_TOES
from mexitrain_env.game.moves import Train

from ...formats.text import printable
from .screen import flow

NAME_WIDTH = 13
_ENDS_WIDTH = 17

# One for each number, as on a real set; all are legible on light and on dark backgrounds.
_COLOURS = (245, 38, 70, 167, 136, 33, 178, 134, 36, 99, 208, 168, 30, 106, 131, 67, 170, 101, 203)


def short_name(player: str) -> str:
    """A player's name for the screen: a file's without its folder, a class's without its file."""
    name = printable(player).strip()
    if search := re.fullmatch(r"(?i)(search) *:(.+)", name):
        return f"{search[1]}:{short_name(search[2])}"
    if name.startswith("cmd:"):
        name = name.split()[-1].removeprefix("cmd:")
    return re.split(r"[/\\:]", name.removesuffix(".safetensors").removesuffix(".onnx"))[-1] or name


def seat_names(players: Sequence[str]) -> list[str]:
    """Short names that differ, even when cut to `NAME_WIDTH`: champion A, champion B."""
    names = [short_name(player) for player in players]
    stems = [set_cell_size(name, NAME_WIDTH - len(" A")).rstrip() for name in names]
    letters = iter(string.ascii_uppercase)
    return [
        f"{stem} {next(letters)}" if stems.count(stem) > 1 else name
        for name, stem in zip(names, stems, strict=True)
    ]


def number(value: int) -> Text:
    return Text(str(value), f"color({_COLOURS[value]})")


def tile(first: int, second: int, style: str = "") -> Text:
    text = Text.assemble("[", number(first), "|", number(second), "]")
    text.stylize(style)
    return text


def laid_tile(move: Move, style: str = "") -> Text:
    assert move.inner is not None and move.outer is not None
    return tile(move.inner, move.outer, style)


def move_label(move: Move, seat: int) -> Text:
    """A move of `seat`, in words that can be typed back."""
    if move.train is None:
        return Text(move.kind)
    where = {"M": "Mexican", seat: "own"}.get(move.train, f"seat {move.train}")
    return Text.assemble(laid_tile(move), f" {where}")


def hand_lines(label: str, hand: Sequence[Tile], width: int) -> list[Text]:
    return flow([tile(*held) for held in hand] or [Text("empty")], width, label)


def heading(title: str, width: int) -> Text:
    return Text.assemble((title, "bold"), " ", ("-" * (width - len(title) - 1), "dim"))


def spaced(sections: Iterable[Sequence[Text]], height: int) -> list[Text]:
    """The sections, with as many blank lines between them as `height` has room for."""
    filled = [section for section in sections if section]
    spare = height - sum(map(len, filled))
    lines: list[Text] = []
    for index, section in enumerate(filled):
        if 0 < index <= spare:
            lines.append(Text())
        lines += section
    return lines


class Board:
    """Draws one match for a screen of a given width. `you` is the seat of the person at it."""

    def __init__(self, players: Sequence[str], width: int, you: int | None = None) -> None:
        self._names = seat_names(players)
        self._width = width
        self._you = you
        self._name_width = min(max(map(cell_len, ["Mexican", *self._names])), NAME_WIDTH)
        self._label_width = len("11 ") + self._name_width

    def who(self, seat: int) -> str:
        return "you" if seat == self._you else f"{self._names[seat]} (seat {seat})"

    def trains(self, view: View, fresh: Sequence[Event]) -> list[Text]:
        """The heading, a line for each train, and the open doubles. `fresh` tiles stand out."""
        follow = f"{view.rounds_left} more to come" if view.rounds_left else "the last"
        engine = f"engine {view.engine}-{view.engine}"
        title = f"Round {view.round} ({follow}), {engine}, boneyard {view.boneyard_size}"
        ends = {
            train: flow((number(end) for end in reversed(numbers)), _ENDS_WIDTH)
            for train, numbers in view.open_ends.items()
        }
        ends_width = max(3, *(line.cell_len for lines in ends.values() for line in lines))
        columns = f"{'':{self._label_width + 1}} tiles total {'':6} {'end':>{ends_width}}  train"
        lines = [heading(title, self._width), Text(columns, "dim")]
        new = {event.move for event in fresh}
        for train, plays in view.trains.items():
            row = self._train_label(view, train)
            indent = row.cell_len
            first, *more = ends[train]
            first.stylize("bold")
            row += Text.assemble(" " * (ends_width - first.cell_len), first, "  ")
            tiles = [laid_tile(play, "bold underline" if play in new else "") for play in plays]
            lines.append(row + _newest(tiles, self._width - row.cell_len))
            lines += [Text(" " * indent) + line for line in more]
        return lines + self._open_doubles(view)

    def turns(self, events: Sequence[Event], room: int) -> list[Text]:
        """What happened: a sentence to a turn if `room` lines allow, or else in notation."""
        turns = [
            (seat, [event.move for event in turn])
            for seat, turn in itertools.groupby(events, lambda event: event.seat)
        ]
        lines = []
        for seat, moves in turns:
            deeds = [self._deed(move, seat) for move in moves]
            phrases = [deed + "," for deed in deeds[:-1]] + deeds[-1:]
            lines += flow(phrases, self._width, f"{self._seat_label(seat).plain} ")
        if len(lines) <= room or not turns:
            return lines
        brief = []
        for seat, moves in turns:
            first, *others = map(_notation, moves)
            brief += [Text.assemble((f" {seat}: ", "bold"), first), *others]
        return flow(brief, self._width, "Seats")[-max(room, 1) :]

    def hands(self, game: Game, seats: Iterable[int]) -> list[Text]:
        lines = []
        for seat in seats:
            label = f"{self._seat_label(seat).plain} "
            lines += hand_lines(label, game.view(seat).hand, self._width)
        return lines

    def round_result(self, view: View) -> Text:
        """The heading for a finished round."""
        out = [self.who(seat) for seat, size in enumerate(view.hand_sizes) if not size]
        result = f"{' and '.join(out)} went out" if out else "blocked, no tile fits"
        return heading(f"Round {view.round} is over: {result}", self._width)

    def match_result(self, game: Game) -> Text:
        winners = game.winners
        best = game.totals[winners[0]]
        names = " and ".join(map(self.who, winners))
        verb = "win" if names == "you" else "wins"
        if len(winners) > 1:
            verb = "share the win"
        tie_break = ", on the tie-break" if game.totals.count(best) > len(winners) else ""
        return Text(f"The match is over: {names} {verb} with {best}{tie_break}.", "bold green")

    def score_sheet(self, game: Game) -> list[Text]:
        """A line for each seat and a column for each round, the oldest dropped if they must be."""
        first = game.round - len(game.histories) + 1
        rounds = list(enumerate(game.round_scores, first))
        cell = 1 + max([3, *(len(str(score)) for _, scores in rounds for score in scores)])
        fitting = (self._width - self._label_width - len(" ..  total")) // cell
        shown = rounds[-fitting:]
        skipped = " .." if len(shown) < len(rounds) else ""
        columns = "".join(f"{index:{cell}}" for index, _ in shown)
        lines = [Text(f"{'round':>{self._label_width}}{skipped}{columns}  total", "dim")]
        for seat, total in enumerate(game.totals):
            line = self._seat_label(seat) + skipped
            for _, scores in shown:
                line.append(f"{scores[seat]:{cell}}", "" if scores[seat] else "green")
            line.append(f"{total:7}", "bold green" if total == min(game.totals) else "bold")
            lines.append(line)
        return lines

    def _seat_label(self, train: Train) -> Text:
        name = Text("Mexican" if train == "M" else self._names[train])
        name.truncate(self._name_width, overflow="crop", pad=True)
        return Text.assemble((f"{train:>2} {name.plain}", "bold" if train == self._you else ""))

    def _train_label(self, view: View, train: Train) -> Text:
        if train == "M":
            return Text.assemble(" ", self._seat_label(train), " " * len(" tiles total marker "))
        size = view.hand_sizes[train]
        return Text.assemble(
            ">" if train == view.to_move and not view.over else " ",
            self._seat_label(train),
            (f"{size:6}", "bold red" if size == 1 else ""),
            f"{view.totals[train]:6} ",
            ("marker" if train in view.markers else " " * len("marker"), "yellow"),
            " ",
        )

    def _open_doubles(self, view: View) -> list[Text]:
        doubles = []
        for train, value in view.open_doubles:
            text = Text.assemble(tile(value, value), " on ", self._train_name(train))
            if view.rules.doubles == "chickenfoot":
                laid = view.trains[train][::-1].index(Move("play", value, value, train))
                text.append(f", needs {CHICKENFOOT_TOES - laid} more")
            doubles.append(text)
        label = "Open doubles, oldest first: " if len(doubles) > 1 else "Open double: "
        return flow(doubles, self._width, label, gap="; ") if doubles else []

    def _train_name(self, train: Train) -> str:
        if train == "M":
            return "the Mexican train"
        return "your train" if train == self._you else f"seat {train}'s train"

    def _deed(self, move: Move, seat: int) -> Text:
        if move.train is None:
            words = {"draw": "drew", "pass": "passed", "penalty": "drew for not calling"}
            return Text(words[move.kind])
        own = move.train == seat and seat != self._you
        where = "own train" if own else self._train_name(move.train)
        return Text.assemble("laid ", laid_tile(move), f" on {where}")


def _notation(move: Move) -> Text:
    return Text.assemble(laid_tile(move), f"@{move.train}") if move.tile else Text(move.kind)


def _newest(tiles: Sequence[Text], width: int) -> Text:
    """As much of a train's far end as fits."""
    if sum(map(len, tiles)) <= width:
        return Text.assemble(*tiles)
    while tiles and len("..") + sum(map(len, tiles)) > width:
        tiles = tiles[1:]
    return Text.assemble(("..", "dim"), *tiles)
