"""How much of its margin over `planner` the champion keeps when it sees only positions.

Each decision is stripped to a position's basic fields and its legal moves, and rebuilt by the
function behind `View.from_position`. That is done in compiled code, to save time.
"""

import argparse

import numpy as np

from mexitrain_agents import evaluate
from mexitrain_agents.players.policy import Policy
from mexitrain_agents.players.shipped import shipped_policies
from mexitrain_env.compiler.intrinsics import clear, overwrite, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.faults import FAULT_SIZE
from mexitrain_env.engine.match import game_moves
from mexitrain_env.engine.state import (
    DRAW,
    MAX_MOVES,
    MOVE_LIST,
    NUMBERS,
    UNSTATED,
    pack_play,
    unpack_entry,
)
from mexitrain_env.knowledge.position import lay_out


class FromPositions(Policy):
    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        bare, lists = np.empty_like(games), np.empty((4, MAX_MOVES), np.int32)
        if refused := _strip(games, rows, bare, lists, np.empty(FAULT_SIZE, np.int32)):
            raise RuntimeError(f"{refused} real positions were refused")
        super()._choose(bare, rows, streams, moves)


@jit
def _strip(games: Array, rows: Array, bare: Array, lists: Array, fault: Array) -> int:
    hand, plays, doubles, moves = lists[0], lists[1], lists[2], lists[3]
    codes, refused = scratch(MOVE_LIST).codes, 0
    for row in rows:
        game, real, table = games[row], games[row].table, bare[row].table
        clear(bare[row])
        overwrite(table.rules, real.rules)
        table.seat, table.engine, table.markers = real.seat, real.engine, real.markers
        table.had_turn = table.phase = table.has_drawn = UNSTATED
        for seat in range(real.rules.num_players):
            table.hand_sizes[seat] = real.hand_sizes[seat]
        held = laid = 0
        for high in range(NUMBERS):
            for low in range(high + 1):
                hand[held] = pack_play(0, high, low)
                held += game.hands[real.seat, high] >> low & 1
        for entry in game.history.entries[: game.history.count]:
            plays[laid] = unpack_entry(int(entry))[2]
            laid += plays[laid] < DRAW
        for age in range(real.open_count):
            doubles[age] = real.open_trains[age]
        count = game_moves(game, codes)
        for index in range(count):
            moves[index] = codes[index]
        given = doubles[: real.open_count], moves[:count], fault
        start = np.int64(real.engine)
        refused += lay_out(bare[row:], hand[:held], plays[:laid], start, *given) != 0
    return refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="champion", choices=shipped_policies())
    parser.add_argument("--matches", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    file = shipped_policies()[options.pop("agent")]
    for title, agent in (
        ("with the history", Policy(file)),
        ("from positions", FromPositions(file)),
    ):
        result = evaluate(agent, against="planner", **options)
        margin = f"{result.margin:+.2f} ± {result.margin_ci:.2f}"
        print(f"{title}: {margin} pips a round, over {result.rounds:,} rounds", flush=True)


if __name__ == "__main__":
    main()
