"""The compiled loops of self-play."""

import math

from mexitrain_env._engine import match
from mexitrain_env._engine.compiler import jit
from mexitrain_env._engine.feature_layout import PER_TILE, PLAN, floats
from mexitrain_env._engine.features import describe, describe_plan
from mexitrain_env._engine.intrinsics import add_scaled, clear, overwrite, scratch
from mexitrain_env._engine.state import MOVE_LIST, Array, Record
from mexitrain_env._engine.table import seat_after
from mexitrain_env._engine.trains import RACK, TRAIN, best_train, fill_rack

# What the critic sees and the policy does not: the opponents' real hands.
SECRETS = floats(
    ("next", PLAN),
    ("previous", PLAN),
    ("closest", PLAN),  # the opponent closest to going out
    ("mean", PLAN),
    "closest_distance",
    "closest_needs",
    "closest_urgency",
    "own_needs",
    "own_urgency",
    "race",
    "race_pips",
)
_TURNS_PER_SPARE = 1.5  # a rough price for waiting until a spare fits


@jit
def deal_rounds(games: Array, seeds: Array, counts: Array) -> None:
    for row in range(len(games)):
        match.start_lone_round(games[row], seeds[row])
        counts[row] = _reach_choice(games[row])


@jit
def play_moves(games: Array, rows: Array, moves: Array, counts: Array) -> None:
    """Play, skip forced moves, and count the next seat's choices: 0 once the round is over."""
    for row in rows:
        match.play(games[row], moves[row])
        counts[row] = _reach_choice(games[row])


@jit
def _reach_choice(game: Record) -> int:
    match.play_forced(game)
    return match.game_moves(game, scratch(MOVE_LIST).codes)


@jit
def observe(
    games: Array, rows: Array, positions: Array, secrets: Array, moves: Array, codes: Array
) -> None:
    """Describe each row's decision, packing all their moves end to end."""
    start = 0
    for index in range(len(rows)):
        game = games[rows[index]]
        seat = int(game.table.seat)
        end = start + match.game_moves(game, codes[start:])
        describe(game, seat, codes[start:end], positions[index], moves[start:end])
        _describe_secrets(game, seat, positions[index].plan, secrets[index])
        start = end


@jit
def _turns_needed(plan: Record) -> float:
    waiting = plan.spare_tiles - plan.spare_run_tiles / 2
    return (plan.turns + _TURNS_PER_SPARE * waiting) / PER_TILE


@jit
def _describe_secrets(game: Record, seat: int, own: Record, out: Record) -> None:
    table = game.table
    opponents = table.rules.num_players - 1
    rack, train, plan = scratch(RACK), scratch(TRAIN), out.previous
    clear(out.mean)
    fewest = math.inf
    for step in range(1, opponents + 1):
        other = seat_after(table, seat, step)
        fill_rack(table, game.hands[other], rack)
        best_train(rack, rack.tiles, table.ends[other], train)
        describe_plan(table, other, rack, rack.tiles, train, plan)
        add_scaled(out.mean, plan, 1 / opponents)
        if step == 1:
            overwrite(out.next, plan)
        if _turns_needed(plan) < fewest:
            fewest = _turns_needed(plan)
            overwrite(out.closest, plan)
            out.closest_distance = (step - 1) / opponents
    own_needs = _turns_needed(own)
    out.closest_needs, out.closest_urgency = fewest / 10, 2 / (1 + fewest)
    out.own_needs, out.own_urgency = own_needs / 10, 2 / (1 + own_needs)
    out.race = (fewest - own_needs + 0.5) / (
        1 + min(fewest, own_needs) / 2 + abs(fewest - own_needs)
    )
    out.race_pips = out.mean.spare_pips - own.spare_pips


@jit
def sample(logits: Array, counts: Array, dice: Array, choices: Array, log_probs: Array) -> None:
    """Draw one move for each decision, from the softmax of its `counts` logits."""
    start = 0
    for index in range(len(counts)):
        own = logits[start : start + counts[index]]
        start += counts[index]
        highest, total = own[0], 0.0
        for logit in own:
            highest = max(highest, logit)
        for logit in own:
            total += math.exp(logit - highest)
        choice, rest = 0, dice[index] * total - math.exp(own[0] - highest)
        while rest > 0 and choice < len(own) - 1:
            choice += 1
            rest -= math.exp(own[choice] - highest)
        choices[index] = choice
        log_probs[index] = own[choice] - highest - math.log(total)


@jit
def write_rewards(games: Array, rewards: Array) -> None:
    for row in range(len(games)):
        for seat in range(games[row].table.rules.num_players):
            rewards[row, seat] = match.margin(games[row], seat) / match.PIPS_PER_REWARD


@jit
def write_advantages(
    players: Array, values: Array, gae_lambda: float, targets: Array, advantages: Array
) -> None:
    """Generalised advantage estimates along each player's own decisions, undiscounted.

    `players[i]` made decision `i`; decisions are in time order. `targets[player]` comes in as
    that player's final reward, and is carried backwards as the lambda-return.
    """
    for index in range(len(players) - 1, -1, -1):
        player = players[index]
        advantages[index] = targets[player] - values[index]
        targets[player] = values[index] + gae_lambda * advantages[index]
