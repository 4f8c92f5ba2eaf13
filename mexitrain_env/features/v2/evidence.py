"""Evidence: what a round's public moves suggest about each hand, without proving it.

Both belief networks are trained on these exact values, and features "v2" depend on them.
"""

from ...compiler.intrinsics import as_int, clear, count_bits, lowest_bit, overwrite, scratch
from ...compiler.jit import inlined, jit
from ...compiler.records import Record, floats, record
from ...engine.match import following_move, rewind, show_move, show_penalty
from ...engine.options import MAX_SEATS
from ...engine.round_rules import all_numbers, ends_of, playable_trains, tile_score
from ...engine.state import (
    DRAW,
    GAME,
    MEXICAN,
    PASS,
    PENALTY,
    Doubles,
    FirstTurn,
    MexicanTrain,
    unpack_play,
)

# The kinds of evidence that a move gives about a tile. *Home* is the seat's own train.
(
    FITTED_AWAY,  # when it played at home
    FITTED_AWAY_MARKED,  # the same, with its marker on
    FITTED_HOME,  # when it played away
    FITTED_HOME_MARKED,
    LIGHTER_HOME,  # it fitted at home too, and is no heavier than the tile played there
    HEAVIER_HOME,
    LIGHTER_AWAY,
    HEAVIER_AWAY,
    LIGHTER_COVER,
    HEAVIER_COVER,
    FOLLOWS_HOME,  # it fits the end that the move left
    FOLLOWS_AWAY,
    FOLLOWS_DOUBLE,
    LACKED,  # it would have fitted when the seat drew or stopped
) = range(EVIDENCE_KINDS := 14)
_ANY_SCORE = 1000
_FADE = 0.85  # of what happened lately, with each play

SEAT_EVIDENCE = floats(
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

# It covers the tiles with any of `numbers`. Those heavier than `score` get the next kind.
_ENTRY = record(
    ("seat", "i1"),
    ("kind", "i1"),
    ("score", "i2"),
    ("numbers", "i4"),
    ("ever", "f4"),  # it weakens as the seat draws, since a tile may have come after it
    ("lately", "f4"),  # and this with each of the seat's plays too
)
_MOST_ENTRIES = 2048  # only a long run of passes could leave more
EVIDENCE = record(
    ("seats", SEAT_EVIDENCE, MAX_SEATS), ("count", "i8"), ("entries", _ENTRY, _MOST_ENTRIES)
)
_STRENGTH = record(("ever", "f4", MAX_SEATS), ("lately", "f4", MAX_SEATS))


@jit
def gather_evidence(game: Record, evidence: Record) -> None:
    """Describe each seat, and list the entries, oldest first."""
    evidence.count = 0
    for seat in range(game.table.rules.num_players):
        clear(evidence.seats[seat])
        _describe_seat(game.table, seat, evidence.seats[seat])
    if not game.history.partial:
        _read_history(game, evidence)
        _fade(evidence)


@jit
def heaviness(score: int) -> float:
    return score / 12 - 1


@jit
def _unplayed_with(table: Record, number: int) -> float:
    return count_bits(all_numbers(table) & ~table.played[number]) / 8


@jit
def _describe_seat(table: Record, seat: int, out: Record) -> None:
    rules, size = table.rules, table.hand_sizes[seat]
    out.tiles, out.urgency, out.shed = size / 8, 1 / max(size, 1), (rules.hand_size - size) / 8
    out.marker = table.markers >> seat & 1
    out.train_length, out.ends = table.lengths[seat] / 8, count_bits(table.ends[seat]) / 4
    out.home_left = _unplayed_with(table, lowest_bit(table.ends[seat]))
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
def _read_history(game: Record, evidence: Record) -> None:
    past = scratch(GAME)
    overwrite(past.table, game.table)
    rewind(past)
    for seat in range(game.table.rules.num_players):
        about = evidence.seats[seat]
        about.has_history = about.dealt_share = about.undisturbed = 1
    while past.history.moves < game.history.moves:
        mover, move = following_move(game.history, past)
        if move == PENALTY:
            show_penalty(past, mover)
            continue
        train, inner, outer = unpack_play(move)
        if move >= DRAW:
            _read_miss(past.table, move, evidence)
        elif not past.table.just_drew:
            _read_play(past.table, move, evidence)
        unchosen = train != mover or past.table.just_drew
        if move < DRAW and train != MEXICAN and inner != outer and unchosen:
            evidence.seats[train].undisturbed = 0
            evidence.seats[train].disturbances += 1 / 4
        show_move(past, move)


@inlined
def _read_miss(table: Record, move: int, evidence: Record) -> None:
    about = evidence.seats[table.seat]
    if not table.just_drew:
        _note(table, evidence, ends_of(table, playable_trains(table)), LACKED, _ANY_SCORE)
    elif move == PASS:
        older = 1 - 1 / max(table.hand_sizes[table.seat], 1)
        about.dealt_share *= older
        about.draws_kept += 1 / 4
        about.lately_drew += 1 / 2
        _weaken_earlier(table, evidence, older, older)


@inlined
def _read_play(table: Record, move: int, evidence: Record) -> None:
    seat, trains, about = table.seat, playable_trains(table), evidence.seats[table.seat]
    train, inner, outer = unpack_play(move)
    score, marker = tile_score(table, inner, outer), table.markers >> seat & 1
    home, away = ends_of(table, trains & 1 << seat), ends_of(table, trains & ~(1 << seat))
    _weaken_earlier(table, evidence, 1.0, _FADE)
    about.lately_home *= _FADE
    about.lately_away *= _FADE
    about.lately_drew *= _FADE
    if table.open_double[train]:
        _note(table, evidence, 1 << inner, LIGHTER_COVER, score)
        about.covers_home += (train == seat) / 2
    elif train == seat:
        _note(table, evidence, home, LIGHTER_HOME, score)
        _note(table, evidence, away, FITTED_AWAY + marker, _ANY_SCORE)
        about.plays_home += 1 / 8
        about.lately_home += 1 / 3
        about.last_away = 0
        about.score_home += heaviness(score) / 4
    else:
        _note(table, evidence, away, LIGHTER_AWAY, score)
        _note(table, evidence, home, FITTED_HOME + marker, _ANY_SCORE)
        about.plays_away += 1 / 8
        about.lately_away += 1 / 3
        about.last_away = 1
        about.score_away += heaviness(score) / 4
        about.away_with_marker += marker / 4
    about.falling_score += (about.lately_score - heaviness(score)) / 4
    about.lately_score = (about.lately_score + heaviness(score)) / 2
    if train == seat:
        about.undisturbed = 1
    follows = FOLLOWS_DOUBLE if inner == outer else FOLLOWS_HOME + (train != seat)
    _note(table, evidence, 1 << outer, follows, _ANY_SCORE)


@inlined
def _note(table: Record, evidence: Record, numbers: int, kind: int, score: int) -> None:
    evidence.count = min(evidence.count + 1, _MOST_ENTRIES)
    entry = evidence.entries[evidence.count - 1]
    entry.seat, entry.kind, entry.score, entry.numbers = table.seat, kind, score, numbers
    entry.ever = entry.lately = 1


@inlined
def _weaken_earlier(table: Record, evidence: Record, ever: float, lately: float) -> None:
    """Leave an entry on no tile, whose strengths `_fade` passes on to the seat's earlier ones."""
    _note(table, evidence, as_int(0), LACKED, _ANY_SCORE)
    entry = evidence.entries[evidence.count - 1]
    entry.ever, entry.lately = ever, lately


@jit
def _fade(evidence: Record) -> None:
    strength = scratch(_STRENGTH)
    for seat in range(MAX_SEATS):
        strength.ever[seat] = strength.lately[seat] = 1
    for index in range(evidence.count - 1, -1, -1):
        entry = evidence.entries[index]
        entry.ever = strength.ever[entry.seat] = strength.ever[entry.seat] * entry.ever
        entry.lately = strength.lately[entry.seat] = strength.lately[entry.seat] * entry.lately
