"""The names and order of features "v1". Saved policies depend on them: never edit, add a v2.

docs/observations.md says what each one means.
"""

from ...compiler.records import floats

PER_TILE = 1 / 5
PER_PIP = 1 / 50

# A hand, measured against the table.
PLAN = floats(
    "pips",
    "turns",  # to lay it all, as doubles take no turn
    "train_tiles",
    "train_pips",
    "train_doubles",
    "train_ends_on_double",
    "train_first_pips",
    "train_early_pips",  # in its first three turns
    "no_train",
    "spare_tiles",
    "spare_pips",
    "spare_doubles",
    "no_spares",
    "heaviest_spare",
    "spare_numbers",  # how many different ones
    "fit_own",
    "fit_public",
    "stuck",  # nothing fits
    "spares_fit_public",
    "heaviest_spare_fit",
    "spare_run_tiles",  # the best train of spares from a public end
    "spare_run_pips",
    "marker",
    "can_cover",  # the oldest open double
)

# What may happen next, estimated from the unseen tiles and what each seat has shown it lacks.
PROSPECTS = floats(
    "own_end_unseen",
    "train_end_unseen",
    "spare_outlets",  # the share of unseen tile halves that match a spare
    "stranded_tiles",  # spares, weighted by how few unseen tiles match them
    "stranded_pips",
    "late_pips",  # the spares, and what the train cannot lay before the rival could go out
    "spare_chance",  # that a public end that fits a spare survives a lap
    "public_trains",
    "public_numbers",
    "next_stuck",
    "rival_stuck",
    "mean_stuck",
    "next_no_spare",  # that fits a public end
    "rival_no_spare",
    "mean_no_spare",
    "last_tile_fits",  # the chance that some opponent's last tile fits
    "open_doubles",
    "cover_failures",  # opponents expected to fail on the oldest open double
    "next_fails_cover",
    "rival_fails_cover",
    "nobody_covers",
)

# One half of the tile played, after the move.
NUMBER = floats(
    "value",
    "held",
    "spares",
    "double_held",
    "double_unseen",
    "unseen",
    "none_unseen",
    "next_lacks",
    "rival_lacks",
    "all_lack",
    "next_passed_over",
    "rival_passed_over",
    "passed_over",  # by this share of the opponents
    "other_ends",  # other trains that end in it
    "rival_end",  # the rival's train ends in it
)

OPPONENT = floats(
    "tiles",
    "urgency",  # 1 / tiles
    "marker",
    "turns_since_draw",
    "plays_since_home",
    "train_length",
    "plays_away",
    "passed_over",  # how many numbers
    "lacks_own_end",
)

# All zero in a round that stands alone.
MATCH = floats("rounds_left", "in_match", "lead", "lead_over_mean", "lead_over_rival")

# Zero under the default rules.
HOUSE_RULES = floats(
    "set_size",
    "own_train_first",
    "whole_train_first",
    "cover",
    "chickenfoot",
    "no_cover",
    "no_going_out_on_double",
    "no_mark_on_failed_cover",
    "optional_mexican",
    "no_mexican",
    "double_blank",
)

POSITION = floats(
    ("plan", PLAN),
    ("prospects", PROSPECTS),
    ("next", OPPONENT),
    ("previous", OPPONENT),
    ("rival", OPPONENT),
    "rival_distance",
    "opponents",
    "one_over_opponents",
    "opponent_tiles",
    "opponents_near_out",
    "opponent_markers",
    "tiles",
    "urgency",
    "boneyard",
    "boneyard_nearly_empty",
    "unseen_tiles",
    "unseen_pips",  # of the mean unseen tile
    "unseen_doubles",
    "blank_unseen",  # what drawing the 0-0 would cost
    "first_turn",
    "bound",
    "extra",
    "building",
    "has_drawn",
    ("rules", HOUSE_RULES),
    ("match", MATCH),
)

MOVE = floats(
    ("plan", PLAN),  # the change that the move makes
    ("prospects", PROSPECTS),  # likewise
    ("inner", NUMBER),
    ("outer", NUMBER),
    "draw",
    "stop",  # a pass
    "on_own",
    "on_mexican",
    "on_next",
    "on_rival",
    "owner_urgency",  # of the opponent whose train it goes on
    "owner_lacks_outer",
    "double",
    "covers",
    "in_train",
    "regret",  # how far the tile and the train left fall short of the best move's, in worth
    "moves_again",
    "follow_ups",  # tiles that it could then play
    "spare_follow_ups",
    "heaviest_follow_up",
    "spare_leaves_double",  # a spare could follow elsewhere, leaving the double open
    "goes_out",
    "blocks",
    "blocked_margin",  # the margin expected if it blocks the round
)
