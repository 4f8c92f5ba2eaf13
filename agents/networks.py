"""Networks that learn the game from raw tiles. This file needs only torch: copy it and change it.

docs/observations.md describes what they read, and docs/baselines.md how well they learn.
"""

import torch
from torch import Tensor, nn

__all__ = ["FlatNetwork", "GraphNetwork"]

_UNSEEN, _HELD, _PLAYED = range(3)  # in "tiles"
_OPEN_DOUBLE = 2  # in "ends"
_PLAY, _DRAW = 1, 2  # kinds of move
_RECENT_MOVES = 20
_TRAIN_FACTS, _NUMBER_FACTS, _TABLE_FACTS, _MOVE_FACTS = 9, 30, 19, 3


class GraphNetwork(nn.Module):
    """Passes messages along the hand's tiles. One set of weights plays any table and any set.

    The hand is a graph: the numbers are its nodes, the tiles are its edges, and a train is a path.
    A tile has a state for each way round that it can be laid. In each hop, that state hears from
    the tiles that could follow it. A move is scored from its tile, its two numbers, its train, a
    summary of the position, and the other moves.

    Args:
        width: The size of the state of a number, and of a tile.
        hops: How many tiles a message travels.
        value_head: Whether to return `(logits, values)`, and so train with no separate critic.
    """

    observation = "tiles", "history"
    skips_padding = True

    def __init__(self, width: int = 32, hops: int = 5, value_head: bool = False) -> None:
        super().__init__()
        self.table = nn.Linear(_TABLE_FACTS, width)
        self.number = nn.Linear(_NUMBER_FACTS, width, bias=False)
        self.as_inner = nn.Linear(width, width)
        self.as_outer = nn.Linear(width, width, bias=False)
        # Each hop starts out by handing its message on, so that long paths count from the start.
        self.hops = nn.ParameterList(0.7 * torch.eye(width) for _ in range(hops))
        self.update = nn.Linear(2 * width, width)

        wide = 2 * width
        self.summary = nn.Linear(3 * width + _TABLE_FACTS, wide)
        self.move = nn.Linear(4 * width + _TRAIN_FACTS + _MOVE_FACTS, wide, bias=False)
        self.mean_move = nn.Linear(wide, wide, bias=False)
        self.hidden = nn.Linear(wide, wide)
        self.score = nn.Linear(wide, 1, bias=False)
        self.value = nn.Sequential(nn.ReLU(), nn.Linear(wide, 1)) if value_head else None

    def forward(self, obs: dict[str, Tensor]) -> Tensor | tuple[Tensor, Tensor]:
        """A logit for each row of `obs["legal_moves"]`, as [batch, rows]."""
        batch, size, _ = obs["tiles"].shape
        trains = _train_facts(obs)
        table = _table_facts(obs)
        numbers = (self.number(_number_facts(obs, trains)) + self.table(table)[:, None]).relu_()

        # All the hands make one graph, in which a game's number is node `game * size + number`.
        # Each tile is listed both ways round. A double leads nowhere, so it is only a node's fact.
        game, low, high = (obs["tiles"] == _HELD).triu(1).nonzero().unbind(1)
        game, inner, outer = game.repeat(2), torch.cat([low, high]), torch.cat([high, low])
        graph = game * size + inner, game * size + outer
        numbers, tiles = self._pass_messages(numbers.flatten(0, 1), *graph)

        # To find a tile's state by its numbers. A move with no such tile gets a row of zeros.
        rows = torch.ones_like(game).cumsum(0)
        row_of = game.new_zeros(batch, size, size).index_put((game, inner, outer), rows)
        tiles = nn.functional.pad(tiles, (0, 0, 1, 0))

        pooled = _places(obs) @ numbers.unflatten(0, (batch, size))
        summary = self.summary(torch.cat([pooled.flatten(1), table], 1))

        # All the legal moves make one list too, so no work is spent on padding.
        is_legal = obs["action_mask"] != 0
        game, row = is_legal.nonzero().unbind(1)
        kind, train, inner, outer = obs["legal_moves"][game, row].long().unbind(1)
        parts = [
            _take(numbers, game * size + inner),
            _take(numbers, game * size + outer),
            _take(tiles, row_of[game, inner, outer]),  # what lies ahead of the tile
            _take(tiles, row_of[game, outer, inner]),  # and what lies behind it
            trains[game, train],
            _stack(inner == outer, kind != _PLAY, (inner + outer) / 12),
        ]
        moves = (self.move(torch.cat(parts, 1)) + _take(summary, game)).relu_()
        mean = _sum_at(moves, game, batch) / is_legal.sum(1, keepdim=True).clamp(min=1)
        moves = (self.hidden(moves) + _take(self.mean_move(mean), game)).relu_()
        # Of two trains that look alike the first wins, and not whichever the rounding favours.
        scores = self.score(moves)[:, 0] - train.float() / 1000
        logits = moves.new_zeros(is_legal.shape).index_put((game, row), scores)
        return logits if self.value is None else (logits, self.value(summary))

    def _pass_messages(self, nodes: Tensor, inner: Tensor, outer: Tensor) -> tuple[Tensor, Tensor]:
        """The new states of the nodes, and those of the tiles that lead from `inner` to `outer`."""
        count = nodes.shape[0]
        alone = _take(self.as_inner(nodes), inner) + _take(self.as_outer(nodes), outer)
        tiles = alone.relu()
        for weight in self.hops:
            # Any tile that starts at the outer number could follow, but for this one turned round.
            # A train takes only the best of them. The root of their summed squares is near that
            # maximum, and far quicker to learn through.
            squares = tiles.square()
            turned = squares.unflatten(0, (2, tiles.shape[0] // 2)).flip(0).flatten(0, 1)
            following = _root(_take(_sum_at(squares, inner, count), outer).sub_(turned))
            tiles = alone.addmm(following, weight).relu_()
        leaving = _root(_sum_at(tiles.square(), inner, count))
        return self.update(torch.cat([nodes, leaving], 1)).relu_(), tiles


def _train_facts(obs: dict[str, Tensor]) -> Tensor:
    """[batch, trains, facts]. Sums over these stand in for an input for each seat."""
    size, marker = obs["trains"][..., :2].float().unbind(2)
    place = torch.ones_like(size).cumsum(1) - 1
    seats = place[:, -1:]
    is_own, is_mexican = place == 0, place == seats
    is_opponent = (~is_own & ~is_mexican).float()
    urgency = is_opponent / size.clamp(min=1)
    return _stack(
        is_own,
        is_own * marker,
        is_mexican,
        is_opponent * marker,
        place == seats - 1,  # the previous seat's
        place == 1,  # the next seat's
        is_opponent / (seats - 1),
        urgency * 2,
        (urgency / urgency.amax(1, keepdim=True)) ** 4 / 2,  # picks out the smallest hands
    )


def _table_facts(obs: dict[str, Tensor]) -> Tensor:
    """[batch, facts]."""
    size, marker, had_turn = obs["trains"][:, :-1, :3].float().unbind(2)
    size = size.clamp(min=1)
    own, following, fewest = size[:, 0], size[:, 1], size[:, 1:].amin(1)
    _, phase, has_drawn, boneyard, _ = obs["turn"].unbind(1)
    held = (obs["tiles"] == _HELD).float().sum(2)
    pips = (held * torch.arange(held.shape[1], device=held.device)).sum(1)
    return _stack(
        *(own / 8, 2 / own, marker[:, 0], had_turn[:, 0], pips / 100),
        *(following / 8, 2 / following, marker[:, 1]),
        *(fewest / 8, 2 / fewest, size[:, 1:].mean(1) / 8, (2 / size[:, 1:]).sum(1)),
        *(marker[:, 1:].sum(1), 2 / torch.ones_like(size[:, 1:]).sum(1)),
        *(phase == 1, phase == 2, phase == 3, has_drawn, boneyard / 30),
    )


def _number_facts(obs: dict[str, Tensor], trains: Tensor) -> Tensor:
    """[batch, numbers, facts]."""
    held, unseen = (obs["tiles"] == _HELD).float(), (obs["tiles"] == _UNSEEN).float()
    has_double = held.diagonal(0, 1, 2)
    degree = held.sum(2) - has_double
    value = (torch.ones_like(degree).cumsum(1) - 1) / 6
    outstanding = unseen.sum(2)
    own = _stack(
        *(value - 1, has_double, has_double * value),
        *(degree / 2, degree % 2, degree == 0, degree == 1),
        *(unseen.diagonal(0, 1, 2), outstanding / 4 - 1, 1 / (1 + outstanding)),
        (obs["ends"] == _OPEN_DOUBLE).any(1),
    )
    trains_ending_here = (obs["ends"] > 0).float().mT @ trains
    opponents_without = obs["lacks"].float().mT @ trains[:, :-1, -4:]

    # The latest plays that covered each number, and that left it open. Newer ones count more.
    kind, train, inner, outer, seat = obs["history"][:, :_RECENT_MOVES].long().unbind(2)
    is_mexican = train == trains.shape[1] - 1
    plays = _stack(is_mexican, (seat != 0) & (train == seat), (seat != 0) & (train != seat))
    plays = plays * ((kind == _PLAY) * 0.92 ** torch.ones_like(kind).float().cumsum(1))[..., None]
    zeros = torch.zeros_like(own[..., :3])
    recent = [zeros.scatter_add(1, at[..., None].expand_as(plays), plays) for at in (inner, outer)]
    return torch.cat([own, trains_ending_here, opponents_without, *recent], 2)


def _places(obs: dict[str, Tensor]) -> Tensor:
    """[batch, 3, numbers]: weights that pick the mover's end, the public ends, and every number."""
    ends = (obs["ends"] > 0).float()
    marked = (ends * obs["trains"][..., 1:2])[:, 1:].sum(1)
    return torch.stack([ends[:, 0], ends[:, -1] + marked, torch.full_like(marked, 0.25)], 1)


def _stack(*facts: Tensor) -> Tensor:
    return torch.stack([fact.float() for fact in facts], -1)


def _root(squares: Tensor) -> Tensor:
    """In place. The small addition keeps the gradient finite at 0."""
    return squares.add_(0.01).sqrt_()


def _take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, with a quicker gradient."""
    return rows.index_select(0, index)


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
