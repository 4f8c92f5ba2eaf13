"""The opponents of a single learner, seated in every row of a batch."""

import copy
import hashlib
import weakref
from typing import Any

import numpy as np

from .._engine.state import MAX_SEATS, Array
from .._errors import InputError, quote
from .._opponents import Agent, is_batch_agent, resolve_opponent
from .._reading import blame
from .episodes import ANY_SEAT
from .observer import SEAT
from .tables import Tables

# The lineup in which each of the users' own objects sits, by the object's id. Gymnasium and SB3
# hand one object to many environments.
_SEATED: "weakref.WeakValueDictionary[int, Lineup]" = weakref.WeakValueDictionary()


class Lineup:
    """A *place* is a seat if an opponent is given for each; else it counts on from the learner."""

    def __init__(self, opponents: Any, seats: int, learner: int) -> None:
        given = (
            list(opponents) if isinstance(opponents, list | tuple) else [opponents] * (seats - 1)
        )
        if len(given) not in (seats - 1, seats):
            raise InputError(
                f"opponents must list {seats - 1} agents, clockwise from the learner, "
                f"or {seats}, by seat; not {len(given)}"
            )
        self._seats = seats
        self._by_seat = len(given) == seats
        self._given = dict(enumerate(given, 0 if self._by_seat else 1))
        if self._by_seat and learner != ANY_SEAT:
            del self._given[learner]
        self._made: list[Agent] = []
        self._batch_agents: list[tuple[Any, Array]] = []  # each with a flag for each place
        self._python_agents: dict[int, list[Agent]] = {}  # by place, then row
        self._sort_agents()
        self.luck = np.zeros((0, MAX_SEATS), np.uint64)

    def _sort_agents(self) -> None:
        for place, opponent in self._given.items():
            if any(places[place] for _, places in self._batch_agents):
                continue
            agent = resolve_opponent(opponent)
            if is_batch_agent(agent):
                same = [self._given.get(other) is opponent for other in range(self._seats)]
                self._batch_agents.append((agent, np.array(same)))
            elif agent is not opponent:
                self._made.append(agent)
                self._python_agents[place] = [agent]
            else:
                in_use = id(agent) in _SEATED
                _SEATED.setdefault(id(agent), self)
                self._python_agents[place] = [self._another(place) if in_use else agent]

    @property
    def needs_views(self) -> bool:
        return bool(self._python_agents)

    def fill(self, count: int) -> None:
        """Give every place of `count` rows an agent that plays nowhere else."""
        self.luck = np.zeros((count, MAX_SEATS), np.uint64)
        for place, agents in self._python_agents.items():
            agents += [self._another(place) for _ in range(count - 1)]

    def _another(self, place: int) -> Agent:
        opponent = self._given[place]
        if not isinstance(opponent, Agent):
            self._made.append(resolve_opponent(opponent))
            return self._made[-1]
        try:
            return copy.deepcopy(opponent)
        except Exception as error:
            raise InputError(
                f"each seat of each game needs its own opponent, but {quote(opponent)} cannot be "
                f"copied ({error}); give it a __deepcopy__, or name it as 'file.py:Class'"
            ) from error

    def reset(self, tables: Tables, rows: Array) -> None:
        """Tell the Python agents of `rows` that an episode begins."""
        for place, agents in self._python_agents.items():
            for row in rows.tolist():
                if hasattr(agents[row], "reset"):
                    # One way, so that the seed says nothing of the deals.
                    secret = tables.batch.games["seed"][row].tobytes() + bytes([place])
                    digest = hashlib.blake2b(secret, digest_size=4).digest()
                    agents[row].reset(int.from_bytes(digest))

    def choose(self, tables: Tables, rows: Array, moves: Array) -> None:
        """Write to `moves` the choice of the opponent to move in each of `rows`."""
        games = tables.batch.games
        if len(self._batch_agents) == 1 and not self._python_agents:
            self._batch_agents[0][0]._choose(games, rows, self.luck, moves)
            return
        places = games["table"]["seat"][rows]
        if not self._by_seat:
            places = (places - tables.batch.offers[rows, SEAT]) % self._seats
        for agent, has_place in self._batch_agents:
            agent._choose(games, rows[has_place[places]], self.luck, moves)
        for place, agents in self._python_agents.items():
            for row in rows[places == place].tolist():
                game = tables.game(row)
                move = agents[row].act(game.view(game.seat))
                # Checked on a view of its own, since the agent could have altered the first.
                with blame(f"the opponent {quote(self._given[place])} in seat {game.seat}"):
                    moves[row] = game.view(game.seat).find_move(move)._code

    def close(self) -> None:
        """Close the agents that were loaded by name, and free the users' own for other games."""
        while self._made:
            getattr(self._made.pop(), "close", lambda: None)()
        for key, lineup in list(_SEATED.items()):
            if lineup is self:
                del _SEATED[key]
