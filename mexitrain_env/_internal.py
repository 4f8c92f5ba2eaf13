"""All that `mexitrain_agents` may use beyond the public names. Any of it may change."""

from ._batch.batch import Batch
from ._batch.players import CompiledAgent, Player, choose_move, is_batch_agent
from ._compiler.intrinsics import clear, count_bits, floats_at, overwrite, scratch
from ._compiler.jit import jit
from ._compiler.records import Array, Record, record
from ._compiler.rng import child_seed, random_below
from ._engine.match import deal, following_move, game_moves, margin, play
from ._engine.rewards import REWARDS
from ._engine.round_rules import tile_score
from ._engine.state import DRAW, GAME, MAX_MOVES, MAX_TILES, MOVE_LIST, Doubles, unpack_play
from ._engine.train_search import RACK, TRAIN, best_train, fill_rack, plan_plays, tile_bit
from ._envs.batch_agents import StatelessAgent, as_agent
from ._envs.observations.observer import Observer
from ._envs.observations.parts import read_kinds
from ._envs.seating import player_for
from ._features.registry import FEATURES, Features, describe
from ._features.v1.describe import oldest_double, public_ends_for
from ._features.v2.belief_features import places_for
from ._features.v2.evidence import EVIDENCE, gather_evidence
from ._game.game import setup_of, state_of, until_round_ends
from ._game.moves import read_tiles
from ._game.stepping import copy_known
from ._game.view import require_turn
from ._input.errors import NewerFileError, blame, quote, unknown
from ._input.files import PathLike, open_text, parse_json, read_fields, user_path
from ._input.values import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_seed,
    check_version,
    is_list,
    tidy_fields,
    tidy_name,
)
from ._knowledge.estimates import forget_histories
from ._knowledge.sampler import sample_game
from ._render.picture import render_picture
from ._rules import MAX_SEATS, most_pips, write_rules
