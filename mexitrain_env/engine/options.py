"""The options of a game, their limits and the presets."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from typing import Any, Self

from ..inputs.errors import InputError, blame, quote, unknown
from ..inputs.files import PathLike, read_fields, user_path
from ..inputs.values import check_bool, check_choice, check_int, tidy_fields, tidy_name

MAX_SEATS = 12
MAX_DOUBLE = 18

LIMITS = {
    "num_players": (2, MAX_SEATS),
    "highest_double": (3, MAX_DOUBLE),
    "double_blank": (0, 100),
}
CHOICES = {
    "engine": ("set_aside", "drawn", "highest"),
    "first_turn": ("free", "own_train", "whole_train", "until_started"),
    "doubles": ("play_again", "cover", "chickenfoot", "no_cover"),
    "mexican_train": ("shared", "optional", "none"),
    "draws": ("each_tile", "each_turn"),
    "marker_off": ("own_train", "any_play"),
}
FLAGS = ("go_out_on_double", "mark_on_failed_cover", "finish_first_lap")

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "strict": {
        "first_turn": "own_train",
        "doubles": "cover",
        "go_out_on_double": False,
        "double_blank": 50,
    },
    "chickenfoot": {"first_turn": "own_train", "doubles": "chickenfoot", "go_out_on_double": False},
    "fast": {"highest_double": 9, "first_turn": "whole_train"},
    "private": {"mexican_train": "none"},
    "party": {"highest_double": 15, "num_players": 10},
}

# highest double -> {most players: tiles each}
_HAND_SIZES = {
    6: {4: 5},
    9: {4: 8},
    12: {4: 15, 6: 12, 8: 10, 10: 8},
    15: {8: 15, 12: 11},
    18: {8: 15, 12: 11},
}

_USUAL: Any = None  # the usual value for these players and this set, filled in on construction


@dataclasses.dataclass(frozen=True)
class Rules:
    """A complete, valid set of options, which cannot be changed. `docs/rules.md` has the details.

    A bad option raises `InputError`. `Rules.preset` and `Rules.load` start from a named set or a
    file.

    Args:
        num_players: 2 to 12.
        highest_double: The set, from 3 to 18. Double-12 has 91 tiles.
        hand_size: The tiles dealt to each seat. By default, what is usual at this table.
        rounds: The length of a match. By default, a round for each double.
        engine: How the middle double is found: "set_aside", "drawn" or "highest".
        first_turn: Where a seat may play at first: "free", "own_train", "whole_train" or
            "until_started".
        doubles: What follows a double: "play_again", "cover", "chickenfoot" or "no_cover".
        go_out_on_double: Whether a double may be a seat's last tile.
        mark_on_failed_cover: Whether a seat that cannot cover a double puts its marker on.
        mexican_train: "shared"; "optional", so that a seat may decline it; or "none".
        double_blank: The score of the 0-0, from 0 to 100.
        draws: A seat may draw once for "each_tile" that it owes, or once in "each_turn".
        marker_off: A marker comes off after a play on one's "own_train", or after "any_play".
        finish_first_lap: Whether every seat gets its first turn, even if one has gone out.
    """

    num_players: int = 4
    highest_double: int = 12
    hand_size: int = _USUAL
    rounds: int = _USUAL
    engine: str = "set_aside"
    first_turn: str = "free"
    doubles: str = "play_again"
    go_out_on_double: bool = True
    mark_on_failed_cover: bool = True
    mexican_train: str = "shared"
    double_blank: int = 0
    draws: str = "each_tile"
    marker_off: str = "own_train"
    finish_first_lap: bool = False

    def __new__(cls, *_: object, **options: object) -> Self:
        for name in options.keys() - _TYPES.keys():
            raise unknown("rule", name, _TYPES)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        def settle(name: str, low: int, high: int, usual: int | None = None) -> None:
            value = getattr(self, name)
            checked = check_int(name, usual if value is None else value, low, high)
            object.__setattr__(self, name, checked)

        for name, (low, high) in LIMITS.items():
            settle(name, low, high)
        settle("rounds", 1, self.highest_double + 1, usual=self.highest_double + 1)
        size = f"{self.num_players} players on double-{self.highest_double}"
        usual, largest_hand = hand_sizes(self.num_players, self.highest_double)
        if largest_hand < 2:
            raise InputError(
                f"{size} cannot be dealt 2 tiles each from {self.num_tiles}; "
                "lower num_players or raise highest_double"
            )
        if self.hand_size is None and usual is None:
            raise InputError(f"{size} has no usual hand; give hand_size, from 2 to {largest_hand}")
        with blame(size):
            settle("hand_size", 2, largest_hand, usual)
        for name, choices in CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name in FLAGS:
            object.__setattr__(self, name, check_bool(name, getattr(self, name)))

    @property
    def num_tiles(self) -> int:
        """The size of the set, the engine included."""
        return (self.highest_double + 1) * (self.highest_double + 2) // 2

    @classmethod
    def preset(cls, name: str, **options: Any) -> Self:
        """A named set of house rules.

        Args:
            name: "standard", "strict", "chickenfoot", "fast", "private" or "party".
            **options: Any options to change.
        """
        name = check_choice("preset", tidy_name(name) if isinstance(name, str) else name, PRESETS)
        return cls(**PRESETS[name] | options)

    @classmethod
    def load(cls, source: "PathLike | Mapping[str, object] | Self | None", **options: Any) -> Self:
        """The rules that any `rules=` argument stands for.

        Args:
            source: A preset's name, a rule file's path, a mapping of options, a `Rules`, or None
                for the standard game.
            **options: Any options to change.
        """
        if source is None:
            return cls(**options)
        if isinstance(source, Mapping):
            return cls.from_dict(source, **options)
        if isinstance(source, cls):
            # Its hand size and rounds are filled in, and might silently not suit a change.
            for name, value in options.items():
                check_choice("rule", name, _TYPES)
                if getattr(source, name) != value:
                    raise InputError(
                        f"{name}={quote(value)} contradicts rules, which has "
                        f"{getattr(source, name)!r}; give it in one place"
                    )
            return source
        if not isinstance(source, str | bytes | os.PathLike):
            raise InputError(f"rules must be a Rules, a preset or a rule file, not {quote(source)}")
        if isinstance(source, str) and tidy_name(source) in PRESETS:
            return cls.preset(source, **options)
        path = user_path(source)
        if path.name == source and not path.suffix and not os.path.exists(path):
            raise unknown("preset or rule file", source, PRESETS)
        fields = read_fields(source)
        if not fields:
            warnings.warn(f"{source} sets no rule, so the defaults apply", stacklevel=2)
        with blame(source):
            return cls.from_dict(fields, **options)

    @classmethod
    def from_dict(cls, table: Mapping[str, object], **options: Any) -> Self:
        """The rules in a mapping as people type it.

        Args:
            table: Options by name. It may name a `preset` to start from.
            **options: Any options to change.
        """
        given = tidy_fields(table, _TYPES | {"preset": str}, "rule")
        for name in CHOICES:
            if isinstance(given.get(name), str):
                given[name] = tidy_name(given[name])
        return cls.preset(given.pop("preset", "standard"), **given | options)

    def to_dict(self) -> dict[str, Any]:
        """Every option by name, as `from_dict` takes them."""
        return dict(vars(self))


_TYPES: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(Rules)}


def hand_sizes(num_players: int, highest_double: int) -> tuple[int | None, int]:
    """The usual hand at this table, if it has one, and the largest that can be dealt."""
    sizes = _HAND_SIZES.get(highest_double, {})
    usual = next((size for most, size in sizes.items() if num_players <= most), None)
    return usual, ((highest_double + 1) * (highest_double + 2) // 2 - 1) // num_players


def most_pips(rules: Rules) -> int:
    """The score of the whole set, which no hand can exceed."""
    return rules.highest_double * rules.num_tiles + rules.double_blank


def most_moves(rules: Rules) -> int:
    """No game that was dealt has more legal moves than this."""
    ends = rules.num_players + 1
    if rules.doubles == "chickenfoot":
        ends += 2 * rules.highest_double
    # Of the tiles that bear an end's number, at least one is on the table.
    return ends * rules.highest_double
