"""The inputs of the belief network: what the public moves suggest about one seat's hand.

Unlike clues, signs prove nothing. The network is trained on these exact values.
"""

from ..compiler import jit
from ..intrinsics import clear, count_bits, lowest_bit, overwrite, scratch
from ..match import following_move, rewind, show_move, show_penalty
from ..round_rules import all_numbers, ends_of, playable_trains, public_trains, tile_score
from ..state import (
    DRAW,
    GAME,
    PASS,
    PENALTY,
    Array,
    Doubles,
    FirstTurn,
    MexicanTrain,
    Record,
    record,
    unpack_play,
)
from .layout import floats
from .traits import places_for, tile_index

# A move marks the tiles that it says something about. *Home* is the seat's own train.
(
    _FITTED_AWAY,  # when it played at home
    _FITTED_AWAY_MARKED,  # the same, with its marker on
    _FITTED_HOME,  # when it played away
    _FITTED_HOME_MARKED,
    _LIGHTER_HOME,  # it fitted at home too, and is no heavier than the tile played there
    _HEAVIER_HOME,
    _LIGHTER_AWAY,
    _HEAVIER_AWAY,
    _LIGHTER_COVER,
    _HEAVIER_COVER,
    _FOLLOWS_HOME,  # it fits the end that the move left
    _FOLLOWS_AWAY,
    _FOLLOWS_DOUBLE,
    _LACKED,  # it would have fitted when the seat drew or stopped
) = range(_MARKS := 14)
_ANY_SCORE = 1000
_FADE = 0.85  # of what happened lately, with each play

_TILE_FACTS = floats(
    "score",
    "high",
    "low",
    "double",
    "engine",
    "fits_home",
    "fits_away",
    "covers",
    "places",  # the share of the hand's tiles that could be this one
    "fewest_left",  # unplayed tiles with one of its numbers
    "most_left",
    "doubles_left",
)
# A mark weakens as the seat draws, since a tile may have come after it.
TILE_SIGNS = record(("ever", "f4", _MARKS), ("lately", "f4", _MARKS), ("facts", _TILE_FACTS))

SEAT_SIGNS = floats(
    "tiles",
    "urgency",
    "shed",
    "marker",
    "train_length",
    "ends",
    "home_left",
    "others_urgency",
    "boneyard",
    "no_boneyard",
    "unplayed",
    "seats",
    "set_size",
    "cover",
    "chickenfoot",
    "no_cover",
    "whole_train",
    "no_mexican",
    "no_going_out_on_double",
    # The rest need the history.
    "has_history",
    "plays_home",
    "plays_away",
    "covers_home",
    "lately_home",
    "lately_away",
    "last_away",
    "away_with_marker",
    "score_home",
    "score_away",
    "lately_score",
    "falling_score",
    "draws_kept",
    "lately_drew",
    "dealt_share",  # of its tiles, if those drawn go as fast as those dealt
    "undisturbed",  # it chose the end of its own train
    "disturbances",
)


@jit
def describe_signs(game: Record, seat: int, about: Record, tiles: Array) -> None:
    """Describe `seat` in `about`, and each tile in `tiles[tile_index(...)]`, from public facts."""
    table = game.table
    tiles = tiles[: tile_index(table.rules.highest_double + 1, 0)]
    clear(about)
    for index in range(len(tiles)):
        clear(tiles[index])
    if not game.history.partial:
        _read_history(game, seat, about, tiles)
    _describe_seat(table, seat, about)
    away = ends_of(table, public_trains(table) & ~(1 << seat))
    double = table.open_double[table.open_trains[0]] if table.open_count else 0
    for high in range(table.rules.highest_double + 1):
        for low in range(high + 1):
            out, numbers = tiles[tile_index(high, low)].facts, 1 << high | 1 << low
            out.score = _heaviness(tile_score(table, high, low))
            out.high, out.low, out.double = high / 12, low / 12, high == low
            out.engine = numbers >> table.engine & 1
            out.fits_home = table.ends[seat] & numbers != 0
            out.fits_away, out.covers = away & numbers != 0, double & numbers != 0
            out.places = places_for(table, seat, high, low) / max(table.hand_sizes[seat], 1)
            lefts = _left(table, high), _left(table, low)
            out.fewest_left, out.most_left = min(lefts), max(lefts)
            doubles = (table.played[high] >> high & 1) + (table.played[low] >> low & 1)
            out.doubles_left = 1 - doubles / 2


@jit
def _heaviness(score: int) -> float:
    return score / 12 - 1


@jit
def _left(table: Record, number: int) -> float:
    return count_bits(all_numbers(table) & ~table.played[number]) / 8


@jit
def _describe_seat(table: Record, seat: int, out: Record) -> None:
    rules, size = table.rules, table.hand_sizes[seat]
    out.tiles, out.urgency, out.shed = size / 8, 1 / max(size, 1), (rules.hand_size - size) / 8
    out.marker = table.markers >> seat & 1
    out.train_length, out.ends = table.lengths[seat] / 8, count_bits(table.ends[seat]) / 4
    out.home_left = _left(table, lowest_bit(table.ends[seat]))
    unplayed = table.boneyard_size
    for other in range(rules.num_players):
        unplayed += table.hand_sizes[other]
        if other != seat:
            out.others_urgency = max(out.others_urgency, 1 / max(table.hand_sizes[other], 1))
    out.boneyard, out.no_boneyard = table.boneyard_size / 30, table.boneyard_size == 0
    out.unplayed, out.seats = unplayed / 60, (rules.num_players - 4) / 4
    out.set_size = (rules.highest_double - 12) / 6
    out.cover = rules.doubles == Doubles.COVER
    out.chickenfoot = rules.doubles == Doubles.CHICKENFOOT
    out.no_cover = rules.doubles == Doubles.NO_COVER
    out.whole_train = rules.first_turn == FirstTurn.WHOLE_TRAIN
    out.no_mexican = rules.mexican_train == MexicanTrain.NONE
    out.no_going_out_on_double = not rules.go_out_on_double


@jit
def _read_history(game: Record, seat: int, about: Record, tiles: Array) -> None:
    past = scratch(GAME)
    overwrite(past, game)
    rewind(past)
    about.has_history = about.dealt_share = about.undisturbed = 1
    while past.history.moves < game.history.moves:
        mover, move = following_move(game.history, past)
        if move == PENALTY:
            show_penalty(past, mover)
            continue
        train, inner, outer = unpack_play(move)
        if mover == seat and move >= DRAW:
            _read_miss(past.table, move, about, tiles)
        elif mover == seat and not past.table.just_drew:
            _read_play(past.table, move, about, tiles)
        elif move < DRAW and train == seat and inner != outer:
            about.undisturbed = 0
            about.disturbances += 1 / 4
        show_move(past, move)


@jit
def _read_miss(table: Record, move: int, about: Record, tiles: Array) -> None:
    if not table.just_drew:
        _mark(table, tiles, ends_of(table, playable_trains(table)), _LACKED, _ANY_SCORE)
    elif move == PASS:
        older = 1 - 1 / max(table.hand_sizes[table.seat], 1)
        about.dealt_share *= older
        about.draws_kept += 1 / 4
        about.lately_drew += 1 / 2
        _fade(tiles, older, older)


@jit
def _read_play(table: Record, move: int, about: Record, tiles: Array) -> None:
    seat, trains = table.seat, playable_trains(table)
    train, inner, outer = unpack_play(move)
    score, marker = tile_score(table, inner, outer), table.markers >> seat & 1
    home, away = ends_of(table, trains & 1 << seat), ends_of(table, trains & ~(1 << seat))
    _fade(tiles, 1.0, _FADE)
    about.lately_home *= _FADE
    about.lately_away *= _FADE
    about.lately_drew *= _FADE
    if table.open_double[train]:
        _mark(table, tiles, 1 << inner, _LIGHTER_COVER, score)
        about.covers_home += (train == seat) / 2
    elif train == seat:
        _mark(table, tiles, home, _LIGHTER_HOME, score)
        _mark(table, tiles, away, _FITTED_AWAY + marker, _ANY_SCORE)
        about.plays_home += 1 / 8
        about.lately_home += 1 / 3
        about.last_away = 0
        about.score_home += _heaviness(score) / 4
    else:
        _mark(table, tiles, away, _LIGHTER_AWAY, score)
        _mark(table, tiles, home, _FITTED_HOME + marker, _ANY_SCORE)
        about.plays_away += 1 / 8
        about.lately_away += 1 / 3
        about.last_away = 1
        about.score_away += _heaviness(score) / 4
        about.away_with_marker += marker / 4
    about.falling_score += (about.lately_score - _heaviness(score)) / 4
    about.lately_score = (about.lately_score + _heaviness(score)) / 2
    if train == seat:
        about.undisturbed = 1
    follows = _FOLLOWS_DOUBLE if inner == outer else _FOLLOWS_HOME + (train != seat)
    _mark(table, tiles, 1 << outer, follows, _ANY_SCORE)


@jit
def _mark(table: Record, tiles: Array, numbers: int, mark: int, score: int) -> None:
    """Mark the tiles with any of `numbers`. Those heavier than `score` get the next mark."""
    while numbers:
        number = lowest_bit(numbers)
        numbers &= numbers - 1
        for other in range(table.rules.highest_double + 1):
            tile = tiles[tile_index(number, other)]
            kind = mark + (tile_score(table, number, other) > score)
            tile.ever[kind] = 1
            tile.lately[kind] += 1 / 2


@jit
def _fade(tiles: Array, ever: float, lately: float) -> None:
    for index in range(len(tiles)):
        for mark in range(_MARKS):
            tiles[index].ever[mark] *= ever
            tiles[index].lately[mark] *= lately
