"""Training examples: an opponent's belief features, beside its real hand and the round's end."""

from mexitrain_env.compiler.intrinsics import as_int, count_bits, overwrite, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.match import following_move, show_move
from mexitrain_env.engine.round_rules import seat_after
from mexitrain_env.engine.state import GAME, NUMBERS, ONE_GAME
from mexitrain_env.engine.train_search import RACK, TRAIN, best_train, fill_rack, total_score
from mexitrain_env.features.v1.counting import COUNTS, count_unseen
from mexitrain_env.features.v2.belief_features import BELIEF_FEATURES, describe_opponent
from mexitrain_env.features.v2.belief_network import HAND_BELIEFS, HORIZON, NUMBER_BELIEFS
from mexitrain_env.features.v2.evidence import EVIDENCE, gather_evidence
from mexitrain_env.knowledge.estimates import forget_histories

EXAMPLE = record(
    ("features", BELIEF_FEATURES),
    ("hand", HAND_BELIEFS),
    ("turns", "f4"),  # how many of its `goes_out` came about
    ("numbers", NUMBER_BELIEFS, NUMBERS),
)


@jit
def write_examples(games: Array, ends: Array, bare: Array, examples: Array) -> int:
    """One for each opponent of each game's mover, in cleared `examples`. Return their count."""
    room, evidence, counts = scratch(ONE_GAME).games[:], scratch(EVIDENCE), scratch(COUNTS)
    game, count = room[0], 0
    for index in range(len(games)):
        overwrite(game, games[index])
        table, mover, turns = game.table, as_int(game.table.seat), _turns_until(game, ends[index])
        if bare[index]:
            forget_histories(room)
        gather_evidence(game, evidence)
        count_unseen(table, mover, game.hands[mover], counts)
        for step in range(1, table.rules.num_players):
            seat, example = seat_after(table, mover, step), examples[count]
            describe_opponent(game, mover, seat, evidence, counts, example.features)
            _describe_truth(table, seat, game.hands[seat], example)
            own_turns = (turns - step) // table.rules.num_players + 1
            example.turns = min(own_turns, HORIZON)
            if 0 < own_turns <= HORIZON:
                example.hand.goes_out[own_turns - 1] = ends[index].table.hand_sizes[seat] == 0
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
def _describe_truth(table: Record, seat: int, hand: Array, example: Record) -> None:
    rack, train, out = scratch(RACK), scratch(TRAIN), example.hand.hand
    fill_rack(table, hand, rack)
    best_train(rack, rack.tiles, table.ends[seat], train)
    spares, size = rack.tiles & ~train.tiles, max(count_bits(rack.tiles), 1)
    out.no_spares, out.few_spares = spares == 0, count_bits(spares) <= 1
    out.spare_share, out.has_double = count_bits(spares) / size, rack.doubles != 0
    out.weight = min(total_score(rack, rack.tiles) / (2 * table.rules.highest_double * size), 1)
    for number in range(NUMBERS):
        example.numbers[number].lacks = rack.with_number[number] == 0
        example.numbers[number].no_spare = rack.with_number[number] & spares == 0
