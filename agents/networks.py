"""Networks that learn the game from raw tiles. This file needs only torch: copy it and change it.

docs/observations.md describes what they read, and docs/baselines.md how well they learn.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

__all__ = ["FlatNetwork", "GraphNetwork"]

_UNSEEN, _HELD, _PLAYED = range(3)  # in "tiles"
_OPEN_DOUBLE = 2  # in "ends"
_BOUND, _EXTRA, _BUILDING = 1, 2, 3  # phases, in "turn"
_PLAY, _DRAW = 1, 2  # kinds of move
_RECENT_MOVES = 32
_TRAIN_FACTS, _NUMBER_FACTS, _TURN_FACTS, _MOVE_FACTS = 17, 16, 9, 4

# A message is one integer, so crossing a tile is a sum, and the best message is a maximum:
#
#     | 1 bit: not held | 17: its tiles' worth | 40: which tiles | 5: the number that it is at |
#
# An edge has the same layout, and only an edge sets the top bit: when the hand lacks that tile.
_TILE_BITS = [1 << (5 + slot) for slot in range(40)]
_NUMBER, _TILES, _WORTH, _NOT_HELD = 31, sum(_TILE_BITS), 1 << 45, 1 << 62
_WORTH_STEPS = 2048  # in a worth of 1; few enough that 40 tiles' fit in 17 bits


class _Hands(NamedTuple):
    """The tiles of all the hands in one list, game after game."""

    game: Tensor
    low: Tensor
    high: Tensor
    bit: Tensor  # each tile's bit in a message
    first: Tensor  # for each game, the index of its first tile
    bits: Tensor  # for each game, its tiles' bits together


class _Moves(NamedTuple):
    """All the legal moves in one list, so that no work is spent on padding."""

    game: Tensor
    row: Tensor
    is_play: Tensor  # if not, the train and the numbers are 0
    train: Tensor
    inner: Tensor
    outer: Tensor


class GraphNetwork(nn.Module):
    """Passes messages along the hand's tiles. One set of weights plays any table and any set.

    The hand is a graph: the numbers are its nodes, the tiles are its edges, and a train is a path.
    Each train, number and tile gets a state, and the network learns what each tile is worth. For
    each move, messages then leave the mover's train along the tiles that are left. The move is
    scored from the tiles that the best message came through, and from those that it missed.

    Messages tell apart only the first 40 tiles of a hand, so a larger one is played less well.
    Keep the weights in float32; autocast works.

    Args:
        width: The size of the state of a train, a number and a tile.
        hops: How many tiles a message travels.
        value_head: Whether to return `(logits, values)`, and so train with no separate critic.
    """

    observation = "tiles", "history"
    skips_padding = True

    def __init__(self, width: int = 20, hops: int = 12, value_head: bool = False) -> None:
        super().__init__()
        self.hops = hops
        self.train_state = nn.Linear(_TRAIN_FACTS, width)
        self.table_state = nn.Linear(4 * width + _TURN_FACTS, width)
        self.number_state = nn.Linear(_NUMBER_FACTS, width, bias=False)
        self.ends_in = nn.Linear(width, width, bias=False)
        self.lacks = nn.Linear(width, width, bias=False)
        self.tile_state = nn.Linear(width, width)
        self.as_double = nn.Parameter(torch.zeros(width))
        self.worth = nn.Linear(width, 1)

        wide = 6 * width
        # The table's four states and its facts, three places, and the whole hand.
        self.summary = nn.Linear(8 * width + _TURN_FACTS, wide)
        # A train and three numbers; three groups of tiles, each with a worth and three counts.
        self.move = nn.Linear(4 * width + 3 * (width + 4) + _MOVE_FACTS, wide, bias=False)
        self.hidden = nn.Linear(wide, wide // 2)
        self.score = nn.Linear(wide // 2, 1, bias=False)
        self.value = nn.Linear(wide, 1) if value_head else None

    def extra_repr(self) -> str:
        return f"hops={self.hops}"  # not among the weights, so this is how `export` sees a change

    def forward(self, obs: dict[str, Tensor]) -> Tensor | tuple[Tensor, Tensor]:
        """A logit for each row of `obs["legal_moves"]`, as [batch, rows]."""
        is_legal = obs["action_mask"] != 0
        batch = is_legal.shape[0]
        hands = _list_tiles(obs)
        moves = _list_moves(obs)

        # The opponents are pooled, so there is no input for each seat.
        trains = self.train_state(_train_facts(obs)).relu_()
        own, following, opponents = trains[:, 0], trains[:, 1], trains[:, 1:-1]
        pooled = [own, following, opponents.mean(1), opponents.amax(1)]
        table = torch.cat([*pooled, _turn_facts(obs)], 1)

        # A number hears from the trains that end in it, and from the seats that lack it.
        links = torch.cat([obs["ends"], obs["lacks"]], 1).bool().float().mT
        heard = links @ torch.cat([self.ends_in(trains), self.lacks(trains[:, :-1])], 1)
        numbers = heard + self.number_state(_number_facts(obs)) + self.table_state(table)[:, None]
        numbers = numbers.relu_()

        # A tile hears from its two numbers.
        halves = self.tile_state(numbers)
        tiles = _pick(halves, hands.game, hands.low) + _pick(halves, hands.game, hands.high)
        tiles = (tiles + (hands.low == hands.high)[:, None] * self.as_double).relu_()
        worth = (self.worth(tiles) / 2).sigmoid()

        # Three groups of tiles for each move: its own with the best path of up to one more, the
        # same with up to three more, and those that the best path of all leaves over.
        best = _pass_messages(obs, hands, moves, worth[:, 0].detach(), self.hops)
        groups = torch.stack([best[min(1, self.hops)], best[min(3, self.hops)], ~best[-1]], 1)
        sums = _sum_tiles(groups, torch.cat([worth, tiles], 1), hands, moves)
        worth_left_over = sums[:, -1, 0]

        places = (_places(obs) @ numbers).flatten(1)
        whole_hand = _sum_at(tiles, hands.game, batch) / 4
        summary = self.summary(torch.cat([table, places, whole_hand], 1))
        parts = [
            _pick(trains, moves.game, moves.train),
            _pick(numbers, moves.game, moves.inner),
            _pick(numbers, moves.game, moves.outer),
            _pick(numbers, moves.game, best[-1] & _NUMBER),
            sums.flatten(1) / 2,
            _move_facts(obs, moves),
        ]
        states = (self.move(torch.cat(parts, 1)) + _take(summary, moves.game)).relu_()
        # Leaving a tile over costs its worth. That is what teaches the messages where to go.
        scores = self.score(self.hidden(states).relu_())[:, 0] - 2 * worth_left_over
        # Of two trains that look alike the first wins, and not whichever the rounding favours.
        scores = scores - moves.train.float() / 1000

        logits = scores.new_zeros(is_legal.shape).index_put((moves.game, moves.row), scores)
        if self.value is None:
            return logits
        mean_state = _sum_at(states, moves.game, batch) / is_legal.sum(1, keepdim=True).clamp(min=1)
        return logits, self.value(mean_state)


def _list_tiles(obs: dict[str, Tensor]) -> _Hands:
    held = (obs["tiles"] == _HELD).triu()
    game, low, high = _find(held)
    size = held.flatten(1).sum(1)
    first = size.cumsum(0) - size
    slot = _count_off(game) - 1 - _take(first, game)
    # In a larger hand, the tiles past the last bit share it.
    bit = _take(slot.new_tensor(_TILE_BITS), slot.clamp(max=len(_TILE_BITS) - 1))
    bits = torch.zeros_like(size).scatter_add(0, game, bit * (slot < len(_TILE_BITS)))
    return _Hands(game, low, high, bit, first, bits)


def _list_moves(obs: dict[str, Tensor]) -> _Moves:
    game, row = _find(obs["action_mask"] != 0)
    kind, train, inner, outer = _pick(obs["legal_moves"], game, row).long().unbind(1)
    return _Moves(game, row, kind == _PLAY, train, inner, outer)


def _pass_messages(
    obs: dict[str, Tensor], hands: _Hands, moves: _Moves, worth: Tensor, hops: int
) -> list[Tensor]:
    """Each move's best message after 0, 1, 2... hops. Its tiles include the move's own."""
    batch, size, _ = obs["tiles"].shape

    # What a message gains as it crosses a tile: `edges[game, from, to]`.
    gain = (worth.float() * _WORTH_STEPS).long() * _WORTH + hands.bit
    edges = gain.new_full((batch, size, size), _NOT_HELD)
    edges = edges.index_put((hands.game, hands.low, hands.high), gain + hands.high)
    edges = edges.index_put((hands.game, hands.high, hands.low), gain + hands.low)

    # A message starts from each end of the mover's train, as the move leaves it.
    laid = (edges[moves.game, moves.inner, moves.outer] & _TILES) * moves.is_play
    is_home = (moves.is_play & (moves.train == 0))[:, None]
    every_number = torch.arange(size, device=laid.device)
    covered = is_home & (moves.inner[:, None] == every_number)
    opened = is_home & (moves.outer[:, None] == every_number)
    move, number = _find((_take(obs["ends"][:, 0] > 0, moves.game) & ~covered) | opened)
    messages = _take(laid, move) + number

    best = [laid.scatter_reduce(0, move, messages, "amax")]
    best_across = laid.new_zeros(laid.shape[0] * size * size)  # for each move, and each edge
    for _ in range(hops):
        # A message goes on along every tile that it has not been through.
        number = messages & _NUMBER
        onward = _pick(edges, _take(moves.game, move), number)
        barred = (messages & _TILES) | _NOT_HELD
        source, to = _find(~(onward & barred[:, None]).bool())
        messages = _take(messages - number, source) + _pick(onward, source, to)

        # It dies if a better one has crossed the same edge, in this hop or an earlier one.
        edge = _take(move * size + number, source) * size + to
        best_across.scatter_reduce_(0, edge, messages, "amax")
        (alive,) = _find(messages == _take(best_across, edge))
        messages = _take(messages, alive)
        move = _take(move, _take(source, alive))
        best.append(best[-1].scatter_reduce(0, move, messages, "amax"))
    return best


def _sum_tiles(groups: Tensor, tiles: Tensor, hands: _Hands, moves: _Moves) -> Tensor:
    """[moves, groups, columns]: the sum of the rows of `tiles` whose bits are set in each group.

    Three more columns count the group's tiles, those with the move's inner number, and those with
    its outer number.
    """
    groups = groups & _take(hands.bits, moves.game)[:, None]
    move, group, slot = _find((groups[..., None] & groups.new_tensor(_TILE_BITS)).bool())
    tile = _take(_take(hands.first, moves.game), move) + slot
    low, high = _take(hands.low, tile), _take(hands.high, tile)
    numbers = _take(moves.inner, move), _take(moves.outer, move)
    counts = _stack(torch.ones_like(low), *((low == each) | (high == each) for each in numbers))
    rows = torch.cat([_take(tiles, tile), counts], 1)
    count, kinds = groups.shape
    return _sum_at(rows, move * kinds + group, count * kinds).unflatten(0, (count, kinds))


def _train_facts(obs: dict[str, Tensor]) -> Tensor:
    """[batch, trains, facts]."""
    size, marker, had_turn, length = obs["trains"][..., :4].float().unbind(2)
    place = _count_off(size) - 1
    seats = place[:, -1:]
    facts = _stack(
        *(place == 0, place == 1, place == seats - 1, place == seats, place / seats),
        *(size / 8, 2 * size.sign() / size.clamp(min=1), marker, had_turn, length / 8),
        (obs["ends"] == _OPEN_DOUBLE).any(2),
    )

    # How often its owner has drawn, played at home and played away: lately, and for longer.
    kind, train, _, _, seat = obs["history"][:, :_RECENT_MOVES].long().unbind(2)
    is_play = kind == _PLAY
    deeds = _stack(kind == _DRAW, is_play & (train == seat), is_play & (train != seat))
    laps = _count_off(kind).float() / seats
    is_owner = (seat[:, None] == place[..., None]).float()
    counts = [(is_owner * (-rate * laps).exp()[:, None]) @ deeds for rate in (0.7, 0.15)]
    return torch.cat([facts, *counts], 2)


def _turn_facts(obs: dict[str, Tensor]) -> Tensor:
    """[batch, facts]."""
    _, phase, has_drawn, boneyard, _ = obs["turn"].float().unbind(1)
    opponents = obs["trains"][:, 1:-1, 0].float().clamp(min=1)
    return _stack(
        *(phase == _BOUND, phase == _EXTRA, phase == _BUILDING),
        *(has_drawn, boneyard / 30, boneyard == 0),
        *(2 / torch.ones_like(opponents).sum(1), 2 / opponents.amin(1), (2 / opponents).sum(1)),
    )


def _number_facts(obs: dict[str, Tensor]) -> Tensor:
    """[batch, numbers, facts]."""
    held, unseen = (obs["tiles"] == _HELD).float(), (obs["tiles"] == _UNSEEN).float()
    has_double = held.diagonal(0, 1, 2)
    degree = held.sum(1) - has_double
    value = (_count_off(degree) - 1) / 6
    outstanding = unseen.sum(1)
    facts = _stack(
        *(value - 1, has_double, has_double * value, degree / 2, degree == 0, degree == 1),
        *(unseen.diagonal(0, 1, 2), outstanding / 4 - 1, 1 / (1 + outstanding)),
        (obs["ends"] == _OPEN_DOUBLE).any(1),
    )

    # The latest plays that covered each number, and that left it open. Newer ones count more.
    kind, train, inner, outer, seat = obs["history"][:, :_RECENT_MOVES].long().unbind(2)
    is_mexican = train == obs["ends"].shape[1] - 1
    weight = (kind == _PLAY) * (-0.08 * _count_off(kind).float()).exp()
    plays = _stack(is_mexican, (seat != 0) & (train == seat), (seat != 0) & (train != seat))
    plays = plays * weight[..., None]
    zeros = torch.zeros_like(facts[..., :3])
    recent = [zeros.scatter_add(1, at[..., None].expand_as(plays), plays) for at in (inner, outer)]
    return torch.cat([facts, *recent], 2)


def _move_facts(obs: dict[str, Tensor], moves: _Moves) -> Tensor:
    """[moves, facts]."""
    lacks = nn.functional.pad(obs["lacks"].float(), (0, 0, 0, 1))  # nobody owns the Mexican train
    owner_lacks = lacks[moves.game, moves.train, moves.outer]
    pips = moves.inner + moves.outer
    return _stack(moves.is_play, moves.inner == moves.outer, pips / 12, owner_lacks)


def _places(obs: dict[str, Tensor]) -> Tensor:
    """[batch, 3, numbers]: weights that pick the mover's end, the public ends, and every number."""
    ends = (obs["ends"] > 0).float()
    marked = (ends * obs["trains"][..., 1:2])[:, 1:].sum(1)
    return torch.stack([ends[:, 0], ends[:, -1] + marked, torch.full_like(marked, 0.25)], 1)


def _stack(*facts: Tensor) -> Tensor:
    return torch.stack([fact.float() for fact in facts], -1)


def _count_off(like: Tensor) -> Tensor:
    """1, 2, 3... along the last axis of a tensor like this one."""
    return torch.ones_like(like).cumsum(-1)


def _find(mask: Tensor) -> tuple[Tensor, ...]:
    """Where `mask` is true: an index for each of its axes."""
    found = mask.nonzero()
    # For the ONNX exporter, whose own bound on the count multiplies at each hop, and overflows.
    torch._check(found.shape[0] < 2**31)  # noqa: SLF001
    return found.unbind(1)


def _take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, but quicker."""
    return rows.index_select(0, index)


def _pick(table: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """`table[first, second]`, but quicker."""
    return _take(table.flatten(0, 1), first * table.shape[1] + second)


def _sum_at(rows: Tensor, index: Tensor, count: int) -> Tensor:
    """`count` rows, in which row `i` is the sum of those whose index is `i`."""
    return rows.new_zeros(count, rows.shape[1]).scatter_add_(
        0, index[:, None].expand_as(rows), rows
    )


class FlatNetwork(nn.Module):
    """A plain MLP from the `"flat"` observation to the flat actions, for one table and one set.

    The trainer wants a logit for each legal move. So this builds the flat observation from
    `"tiles"`, which holds the same facts, and picks out the legal actions' logits.

    Args:
        num_players: The number of seats.
        highest_double: The set.
        width: The size of its two hidden layers.
    """

    observation = "tiles"
    skips_padding = True

    def __init__(self, num_players: int = 4, highest_double: int = 12, width: int = 256) -> None:
        super().__init__()
        numbers = highest_double + 1
        self.tiles = numbers * (numbers + 1) // 2
        inputs = 2 * self.tiles + (2 * num_players + 1) * numbers + 6 * num_players + 9
        self.layers = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, (num_players + 1) * self.tiles + 2),
        )

    def forward(self, obs: dict[str, Tensor]) -> Tensor:
        """A logit for each row of `obs["legal_moves"]`, as [batch, rows]."""
        logits = self.layers(_flat_observation(obs))
        kind, train, inner, outer = obs["legal_moves"].long().unbind(2)
        high, low = torch.maximum(inner, outer), torch.minimum(inner, outer)
        play = train * self.tiles + high * (high + 1) // 2 + low
        draw_or_pass = logits.shape[1] - 1 - (kind == _DRAW).long()
        return logits.gather(1, torch.where(kind == _PLAY, play, draw_or_pass))


def _flat_observation(obs: dict[str, Tensor]) -> Tensor:
    ends, turn, match = obs["ends"], obs["turn"], obs["match"]
    size, marker, had_turn, _, place_in_line, toes = obs["trains"].unbind(2)
    seats, numbers = obs["lacks"].shape[1:]
    pairs = [high * numbers + low for high in range(numbers) for low in range(high + 1)]
    tiles = obs["tiles"].flatten(1)[:, pairs]
    is_oldest = place_in_line == 1
    slices = [
        tiles == _HELD,
        tiles == _PLAYED,
        ends.flatten(1) > 0,
        obs["lacks"][:, 1:].flatten(1),
        ((ends == _OPEN_DOUBLE) & is_oldest[..., None]).any(1),
        place_in_line > 0,
        marker[:, :-1],
        had_turn[:, :-1],
        turn[:, :1] == torch.arange(seats, device=turn.device),
        turn[:, 1:2] == torch.arange(4, device=turn.device),
        turn[:, 2:3],
        size[:, :-1] / 8,
        match[:, :-1] / 128,
        turn[:, 3:4] / 8,
        (toes * is_oldest).sum(1, keepdim=True),
        match[:, -1:] / 8,
    ]
    return torch.cat([each.float() for each in slices], 1)
