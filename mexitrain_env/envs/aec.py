"""The PettingZoo environment: one game, with every seat an agent."""

from collections.abc import Mapping
from typing import SupportsIndex, Unpack, cast

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from ..batch.loop import following_seed, has_a_choice
from ..batch.replays import new_game
from ..compiler.records import Array
from ..engine.rewards import REWARDS, add_rewards, forfeit
from ..engine.state import MAX_MOVES, NO_MOVE
from ..game import stepping
from ..game.game import Game
from ..inputs.errors import InputError, unknown
from ..inputs.values import check_bool, check_seed
from ..observations.actions import decode, movers_move, read_action
from ..observations.flat import slices_of
from ..observations.parts import Observation
from .base import METADATA, EnvBase, Frame, takes_options
from .keywords import EnvOptions
from .options import given_deals


@takes_options
class MexicanTrainAEC(EnvBase, AECEnv):
    """Mexican Train for PettingZoo: one game, in which every seat is an agent.

    It checks its own input, so it needs no wrappers. `docs/environments.md` describes the actions
    and the rewards.

    Args:
        one_array: Whether to join the arrays of an observation into one, under "observation".
        own_rewards: Whether to pay a seat only on its own steps. Each seat but the last mover then
            takes one closing step, to be paid.
    """

    metadata = METADATA | {"name": "mexican_train_v0", "is_parallelizable": False}

    def __init__(
        self, *, one_array: bool = False, own_rewards: bool = False, **options: Unpack[EnvOptions]
    ) -> None:
        self._configure(MexicanTrainAEC, options)
        self.one_array = check_bool("one_array", one_array)
        self.own_rewards = check_bool("own_rewards", own_rewards)
        # The arrays to join. The flat observation is one array already.
        self._joined = list(self._observer.parts) if one_array and self._observer.indexed else []
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: self._space() for agent in self._seats}
        if self._joined:
            parts = self._observer.space()
            sizes = {name: (spaces.flatdim(parts[name]), 0.0) for name in self._joined}
            self.observation_slices = slices_of(sizes)
        self.action_spaces = {
            agent: spaces.Discrete(self._observer.actions) for agent in self._seats
        }
        self.state_space = self._observer.state_space()
        self.agents: list[str] = []
        self._next_seed = check_seed(None)
        self._game: Game | None = None
        self._codes = np.empty(MAX_MOVES, np.int16)

    @property
    def game(self) -> Game:
        """The game being played. Read it freely, but move through `step`."""
        if self._game is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, object] | None = None) -> None:
        """Start an episode.

        Args:
            seed: Fixes the deals of this episode and of all that follow.
            options: `{"deals": [...]}` plays those deals, one for each round of the episode.
        """
        seed = self._next_seed if seed is None else check_seed(seed)
        game = self._game = new_game(self.rules, self._options.episode, seed, given_deals(options))
        self._next_seed = int(following_seed(np.uint64(seed)))
        self._ended = False
        self._closing: list[str] = []  # the agents that still have their closing step to take
        self._owed = dict.fromkeys(self.possible_agents, 0.0)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self._update_infos()
        # A reset pays no reward, so it must not skip to the end of a round.
        if self._options.skip_forced and has_a_choice(game._games, 0):
            self._skip_forced(game)
        self._select(game)

    def step(self, action: SupportsIndex | None) -> None:
        """Make the move of `agent_selection`. Once that agent is done, `action` must be None."""
        game = self.game
        if self._closing:
            read_action(action)
            self._cumulative_rewards[self._closing.pop(0)] = 0.0
            self.rewards = dict.fromkeys(self.agents, 0.0)
            self._pay_the_mover()
            self._select(game)
            return
        if self._ended:
            if not self.agents:
                raise ResetNeeded("the episode is over: call reset()")
            if action is not None:
                raise InputError(f"the episode is over, so the action must be None, not {action}")
            self.rewards = self.rewards.copy()
            self._was_dead_step(None)
            return
        options = self._options
        move = movers_move(game._games, self._codes, read_action(action), self._observer.indexed)
        if move == NO_MOVE and options.illegal_action == "raise":
            decode(game.view(game.seat), cast(int, action), options.observation)  # raises, with why

        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict.fromkeys(self.agents, 0.0)
        if move == NO_MOVE:
            self._forfeit(game)
        else:
            self._play(game, move)
            if options.skip_forced:
                self._skip_forced(game)
        if self.own_rewards:
            self._pay_the_mover()
        self._select(game)

    def last(
        self, observe: bool = True
    ) -> tuple[Observation | None, float, bool, bool, dict[str, int]]:
        """The observation, reward, termination, truncation and info of `agent_selection`."""
        self.game  # noqa: B018 (it explains a missing reset)
        if not self.agents:
            raise ResetNeeded("the episode is over: call reset()")
        return super().last(observe)

    def observe(self, agent: str) -> Observation:
        """What `agent` sees now. Its `action_mask` is all zero unless it is to move."""
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        game = self.game
        seat = self._seats[agent]
        seen = self._observer.observe_one(game._games, seat, seat == game.seat and not self._ended)
        mask = seen["action_mask"]
        if self._closing and agent == self._closing[0]:
            mask[0 if self._observer.indexed else -1] = 1  # a pass
        if self._joined:
            arrays = [seen[name].ravel() for name in self._joined]
            return {"observation": np.concatenate(arrays, dtype=np.float32), "action_mask": mask}
        return seen

    def state(self) -> Array:
        """Every hand and the table, arranged from the seat to move, for a central critic."""
        return self._observer.states(self.game._games)[0]

    def render(self) -> Frame:
        """The table as the seat to move sees it."""
        return self._render(lambda: self.game.view(self.game.seat))

    def close(self) -> None:
        """There is nothing to release."""

    def _space(self) -> spaces.Dict:
        space = self._observer.space()
        if not self._joined:
            return space
        boxes = [self._observer.box(name) for name in self._joined]
        low = np.concatenate([box.low.ravel() for box in boxes], dtype=np.float32)
        high = np.concatenate([box.high.ravel() for box in boxes], dtype=np.float32)
        return spaces.Dict(observation=spaces.Box(low, high), action_mask=space["action_mask"])

    def _play(self, game: Game, move: int) -> None:
        outcome = stepping.try_move(game._games, move)
        if outcome != stepping.ROUND_ENDED:
            game._note_move(move, outcome)
            return
        earned = np.zeros((1, len(self.agents)))
        is_last = not game._games["table"]["rounds_left"][0]
        add_rewards(game._games, 0, REWARDS[self._options.reward], is_last, earned)
        for agent, reward in zip(self.agents, earned[0].tolist(), strict=True):
            self.rewards[agent] += reward
        game._note_move(move, outcome)
        self._update_infos()
        if game.over:
            self._end()

    def _skip_forced(self, game: Game) -> None:
        while stepping.list_moves(game._games, self._codes) == 1:
            self._play(game, int(self._codes[0]))

    def _forfeit(self, game: Game) -> None:
        rounds_left = game._games["table"]["rounds_left"]
        reward = forfeit(self.rules, self._options.reward, rounds_left)[0]
        self.rewards[self.agent_selection] = float(reward)
        self._update_infos(offender=self.agent_selection)
        self._end()

    def _end(self) -> None:
        self._ended = True
        if self.own_rewards:
            mover = self._seats[self.agent_selection]
            self._closing = self.agents[mover + 1 :] + self.agents[:mover]

    def _pay_the_mover(self) -> None:
        """Hold back the other seats' rewards, each until that seat's next step."""
        mover = self.agent_selection
        self._owed = {agent: owed + self.rewards[agent] for agent, owed in self._owed.items()}
        self.rewards = dict.fromkeys(self.agents, 0.0) | {mover: self._owed[mover]}
        self._owed[mover] = 0.0

    def _update_infos(self, offender: str | None = None) -> None:
        self.infos = {
            agent: {"score": total, "illegal_action": int(agent == offender)}
            for agent, total in zip(self.agents, self.game.totals, strict=True)
        }

    def _select(self, game: Game) -> None:
        if any(self.rewards.values()):
            self._accumulate_rewards()
        if self._ended and not self._closing:
            self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = (
            self._closing[0] if self._closing else self.possible_agents[game.seat]
        )
        if self.render_mode == "human":
            self.render()
