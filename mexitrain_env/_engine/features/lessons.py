"""What the reader learns from: an opponent's tells, beside its real hand and the round's end."""

from ..compiler import jit
from ..guessing import forget_history
from ..intrinsics import as_int, count_bits, overwrite, scratch
from ..match import following_move, show_move
from ..round_rules import seat_after
from ..state import GAME, NUMBERS, Array, Record, record
from ..train_search import RACK, TRAIN, best_train, fill_rack, total_score
from .counting import BELIEF, count_unseen
from .reader import HAND_READING, HORIZON, NUMBER_READING
from .signs import SIGNS, read_signs
from .tells import TELLS, describe_tells

LESSON = record(
    ("tells", TELLS),
    ("hand", HAND_READING),
    ("turns", "f4"),  # how many of its `goes_out` came about
    ("numbers", NUMBER_READING, NUMBERS),
)


@jit
def write_lessons(games: Array, ends: Array, bare: Array, lessons: Array) -> int:
    """One for each opponent of each game's mover, in cleared `lessons`. Return their count."""
    game, signs, belief, count = scratch(GAME), scratch(SIGNS), scratch(BELIEF), 0
    for index in range(len(games)):
        overwrite(game, games[index])
        table, mover, turns = game.table, as_int(game.table.seat), _turns_until(game, ends[index])
        if bare[index]:
            forget_history(game)
        read_signs(game, signs)
        count_unseen(table, mover, game.hands[mover], belief)
        for step in range(1, table.rules.num_players):
            seat, lesson = seat_after(table, mover, step), lessons[count]
            describe_tells(game, mover, seat, signs, belief, lesson.tells)
            _describe_truth(table, seat, game.hands[seat], lesson)
            own_turns = (turns - step) // table.rules.num_players + 1
            lesson.turns = min(own_turns, HORIZON)
            if 0 < own_turns <= HORIZON:
                lesson.hand.goes_out[own_turns - 1] = ends[index].table.hand_sizes[seat] == 0
            count += 1
    return count


@jit
def _turns_until(game: Record, end: Record) -> int:
    """How many turns began after the one in hand."""
    later, turns = scratch(GAME), 0
    overwrite(later, game)
    while later.history.moves < end.history.moves:
        seat, move = following_move(end.history, later)
        show_move(later, move)
        turns += later.table.seat != seat
    return turns


@jit
def _describe_truth(table: Record, seat: int, hand: Array, lesson: Record) -> None:
    rack, train, out = scratch(RACK), scratch(TRAIN), lesson.hand.hand
    fill_rack(table, hand, rack)
    best_train(rack, rack.tiles, table.ends[seat], train)
    spares, size = rack.tiles & ~train.tiles, max(count_bits(rack.tiles), 1)
    out.no_spares, out.few_spares = spares == 0, count_bits(spares) <= 1
    out.spare_share, out.has_double = count_bits(spares) / size, rack.doubles != 0
    out.weight = min(total_score(rack, rack.tiles) / (2 * table.rules.highest_double * size), 1)
    for number in range(NUMBERS):
        lesson.numbers[number].lacks = rack.with_number[number] == 0
        lesson.numbers[number].no_spare = rack.with_number[number] & spares == 0
