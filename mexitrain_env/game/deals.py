"""Given deals: checked on the way into the engine, and written back out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..engine.options import Rules
from ..engine.state import pack_play
from ..inputs.errors import InputError, blame, quote
from ..inputs.values import list_of
from .moves import Tile, check_in_set, read_tile, tile_from_code


def read_decks(rules: Rules, deals: object, rounds: Sequence[int]) -> list[list[int]]:
    """The engine's deck for each of `rounds`."""
    decks = []
    for round_index, deal in zip(rounds, list_of("deals", deals, len(rounds)), strict=True):
        with blame(f"the deal of round {round_index}"):
            decks.append(_read_deck(rules, round_index, deal))
    return decks


def _read_deck(rules: Rules, round_index: int, deal: object) -> list[int]:
    if not isinstance(deal, Mapping) or not {"hands", "boneyard"} <= deal.keys():
        raise InputError(f'expected {{"hands": [...], "boneyard": [...]}}, not {quote(deal)}')
    tiles = [
        read_tile(text)
        for seat, hand in enumerate(list_of("hands", deal["hands"], rules.num_players))
        for text in list_of(f"the hand of seat {seat}", hand, rules.hand_size)
    ]
    tiles += map(read_tile, list_of("boneyard", deal["boneyard"]))

    needed = {
        Tile(high, low) for high in range(rules.highest_double + 1) for low in range(high + 1)
    }
    engine = rules.highest_double - round_index
    if rules.engine == "set_aside":
        needed.remove(Tile(engine, engine))
    for tile, count in Counter(tiles).items():
        check_in_set(tile.high, tile.low, rules.highest_double)
        if tile not in needed:
            raise InputError(f"the {tile} is the engine, which is set aside, not dealt")
        if count > 1:
            raise InputError(f"the {tile} is repeated; each tile must appear exactly once")
    if missing := needed.difference(tiles):
        raise InputError(f"the {max(missing)} is missing; each tile must appear exactly once")
    return [pack_play(0, *tile) for tile in tiles]


def write_deal(rules: Rules, deck: Sequence[int]) -> dict[str, Any]:
    size = rules.num_tiles - (rules.engine == "set_aside")
    tiles = [str(tile_from_code(code)) for code in deck[:size]]
    dealt = rules.num_players * rules.hand_size
    hands = [tiles[start : start + rules.hand_size] for start in range(0, dealt, rules.hand_size)]
    return {"hands": hands, "boneyard": tiles[dealt:]}
