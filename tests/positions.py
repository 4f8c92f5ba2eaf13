"""Positions for tests: from our own games, from a game that no option gives, and from none."""

import itertools
import json

from helpers import EXTREME_SIZES, all_tiles, random_play, random_rules

import mexitrain_env as mt

EXAMPLE = {
    "rules": {"doubles": "cover"},
    "seat": 0,
    "engine": 12,
    "hand": ["9-4", "4-4", "7-1"],
    "trains": {"0": ["12-5", "5-9"], "1": [], "2": ["12-3", "3-3"], "M": ["12-7"]},
    "markers": [1],
    "hand_sizes": [3, 16, 13],
    "open_doubles": ["2"],
}
TRAINS = EXAMPLE["trains"]

# Changes to EXAMPLE that say the same. Python and JavaScript read both tables alike.
SAME = [
    {"hand": "[4|9], 4 4; 1:7"},
    {"hand": "9x4 4X4 7 \u00d7 1"},
    {"hand": "9-4, Double 4, 7-1"},
    {"hand": ["9-4", "double-4", "7-1"]},
    {"hand": [[9, 4], [4.0, "4"], [1, 7]]},
    {"hand": "[[9, 4], [4, 4], [1, 7]]"},
    *({"engine": typed} for typed in ("12-12", "12x12", "double 12", [12, 12], "12", 12.0)),
    *({"seat": typed} for typed in ("0", " 0 ", "\uff10", "0.0", "0e1", "0_0")),
    *({"markers": typed} for typed in (1, 1.0, "1", ["1", 1])),
    *({"hand_sizes": typed} for typed in ("3 16 13", "3, 16, 13", "3;16;13", [3, "16", 13.0])),
    *({"open_doubles": typed} for typed in (2, "2", [2.0], ["seat 2"], None)),
    {
        "trains": {
            "0": "12-12 12-5 5-9",
            "1": "12-12",
            "2": "12-3 double 3",
            "M": [[12, 12], [12, 7]],
        }
    },
    {"trains": {"0": "5-12 9-5", "1": None, "Seat 2": ["3-12", "3-3"], "mexican": "7/12"}},
    {"rules": {"Doubles": "Cover", "first_turn": None, "preset": None, "go out on double": 1.0}},
    {"open_ends": {"0": [9], "1": 12, "2": "3", "M": None}},
    {"legal_moves": "draw", "had_turn": "0, 1, 2", "has_drawn": "no"},
    {"totals": "0 0 0", "rounds_left": "0"},
]

# Changes to EXAMPLE, and the cause that each must be refused with.
IMPOSSIBLE = [
    ({"hand": ["9-4", "4-9", "7-1"]}, "the 9-4 is in the hand twice"),
    ({"hand": ["9-4", "5-12", "7-1"]}, "the 12-5 is in the hand, but also on the table"),
    ({"hand": ["9-4", "12-12", "7-1"]}, "the 12-12 is in the hand, but also on the table"),
    ({"hand": ["9-4", "13-2", "7-1"]}, "hand: the 13-2 is not in a double-12 set"),
    ({"hand": ["9-4", "nine", "7-1"]}, "hand: 'nine' is not a tile; write it as 12-5"),
    ({"hand": "9-4 4-4 7"}, "hand: '7' is not a tile"),
    ({"hand": "9-4 " * 2000}, "hand: a line of tiles is limited to 4,000 characters"),
    ({"hand": 3}, "hand must be a list, not 3"),
    ({"hand": None}, "the position lacks hand"),
    ({"hand": ["9-4"]}, "hand_sizes gives seat 0 3 tiles, but its hand has 1"),
    ({"trains": TRAINS | {"1": ["5-12"]}}, "the 12-5 is on the table twice"),
    ({"trains": TRAINS | {"1": "12-1 12-12"}}, "the 12-12 is the engine, so it cannot also be on"),
    ({"trains": TRAINS | {"1": ["11-2"]}}, "the 11-2 does not join seat 1's train"),
    ({"trains": TRAINS | {"M": ["12-7", "12-8"]}}, "the 12-8 does not join the Mexican train"),
    (
        {"trains": TRAINS | {"2": ["12-3", "3-3", "12-8"]}, "legal_moves": ["draw"]},
        "the 12-8 does not join seat 2's train",
    ),
    ({"trains": TRAINS | {"3": []}}, "trains: '3' is not a train; write a seat from 0 to 2, or M"),
    ({"trains": TRAINS | {"mexican": []}}, "train M is given twice"),
    ({"trains": [[], [], []]}, "trains must be a table"),
    ({"hand_sizes": [3, 60, 30]}, "have 99 tiles, but a double-12 set has only 91"),
    ({"hand_sizes": [3, -1, 30]}, "each of hand_sizes must be a whole number from 0 to 190"),
    ({"hand_sizes": [3]}, "hand_sizes must have 2 to 12 entries, not 1"),
    ({"rules": {"num_players": 4}}, "hand_sizes must have 4 entries under these rules, not 3"),
    ({"rules": {"doubles": "never"}}, "unknown doubles 'never'"),
    ({"rules": {"highest_double": 40}}, "highest_double must be a whole number from 3 to 18"),
    ({"rules": "house.toml"}, "unknown preset 'house.toml'"),
    ({"rules": 7}, "expected a table of rules, not 7"),
    ({"seat": 3}, "seat must be a whole number from 0 to 2, not 3"),
    ({"engine": 13}, "engine must be a whole number from 0 to 12, not 13"),
    ({"markers": ["M"]}, "each of markers must be a whole number from 0 to 2, not 'M'"),
    ({"marker": [1]}, "unknown position field 'marker'"),
    ({"open_doubles": ["0"]}, "open_doubles names seat 0's train, which has no uncovered double"),
    ({"legal_moves": []}, "legal_moves is empty"),
    ({"legal_moves": ["9-2@0"]}, "legal_moves has 9-2@0, but the 9-2 is not in the hand"),
    ({"legal_moves": ["7-1@0"]}, "legal_moves has 7-1@0, but the 7-1 does not join seat 0's"),
    ({"legal_moves": ["9-4"]}, "legal_moves: the train of '9-4' must be M, or a seat"),
    ({"legal_moves": ["penalty"]}, "legal_moves: 'penalty' is not a move"),
    ({"phase": "late"}, "unknown phase 'late'"),
    ({"has_drawn": "twice"}, "has_drawn must be true or false, not 'twice'"),
    ({"totals": [1, 2]}, "totals must have 3 entries"),
    ({"hand": [[9, 4], [4, 4], [7, 1, 0]]}, "hand: [7, 1, 0] is not a tile"),
    ({"hand": [[9, 4], [4, 4], [7, True]]}, "hand: [7, True] is not a tile"),
    ({"hand": [[9, 4], [4, 4], [7, -1]]}, "hand: [7, -1] is not a tile"),
    ({"hand": [[9, 4], [4, 4], [7, 1.5]]}, "hand: [7, 1.5] is not a tile"),
    ({"hand": [["9-4", "4-4"], "7-1"]}, "hand: ['9-4', '4-4'] is not a tile"),
    ({"hand": [9, 4]}, "hand: 9 is not a tile"),
    ({"hand": "9-4 double 4-4 7-1"}, "hand: '-4' is not a tile"),
    ({"hand": "9-4 double 7-1"}, "is not a tile"),
    ({"engine": "12-11"}, "engine must be a whole number from 0 to 12, not '12-11'"),
    ({"engine": "double 13"}, "engine must be a whole number from 0 to 12, not 13"),
    ({"engine": "twelve"}, "engine must be a whole number from 0 to 12, not 'twelve'"),
    ({"markers": True}, "markers must be a list, not True"),
    ({"markers": 3}, "each of markers must be a whole number from 0 to 2, not 3"),
    ({"hand_sizes": 3}, "hand_sizes must have 2 to 12 entries, not 1"),
    ({"hand_sizes": "3-16-13 2"}, "each of hand_sizes must be a whole number"),
    ({"seat": "0x0"}, "seat must be a whole number"),
    ({"seat": ""}, "seat must be a whole number"),
    ({"legal_moves": ""}, "legal_moves is empty"),
    ({"open_ends": [9]}, "open_ends must be a table"),
    ({"open_ends": {"3": [9]}}, "open_ends: '3' is not a train"),
    ({"open_ends": {"0": []}}, "open_ends of train 0 is empty"),
    (
        {"open_ends": {"0": [13]}},
        "each of open_ends of train 0 must be a whole number from 0 to 12",
    ),
    ({"open_ends": {"0": [9, 5]}}, "open_ends gives seat 0's train a 5, but its tiles leave no"),
    ({"open_ends": {"1": [4]}}, "open_ends gives seat 1's train a 4, but its tiles leave no"),
    ({"version": 2, "novelty": 1}, "position version 2 needs a newer mexitrain"),
]

# A game whose trains may branch at a double, though one tile covers it.
COVERED = {
    "rules": {"doubles": "cover"},
    "seat": 0,
    "engine": 12,
    "hand": "7-4 4-3",
    "hand_sizes": [2, 2],
    "trains": {"0": "12-6 6-6 6-1 6-2 6-3", "M": "12-7 7-7 7-1 1-0 7-0"},
    "open_ends": {"0": [3], "M": [7]},
    "legal_moves": "7-4@M 4-3@0",
}

# Positions whose moves our rules do not give, and what each is said to lack.
THIN = [
    (
        COVERED | {"open_ends": None, "hand": "7-4 4-2", "legal_moves": "7-4@M"},
        "legal_moves lacks 2-4@0; give open_ends if that branch is dead, "
        "or open_doubles if a double needs more tiles",
    ),
    (
        COVERED | {"hand": "7-4 12-1", "legal_moves": "7-4@M 12-1@1"},
        "legal_moves has 12-1@1, but seat 1's train is not among the markers",
    ),
    (
        EXAMPLE | {"legal_moves": "9-4@0 7-1@M"},
        "legal_moves has 9-4@0, but the 3-3 on seat 2's train is open; give open_doubles or rules",
    ),
    (
        COVERED | {"legal_moves": "7-4@M"},
        "legal_moves lacks 3-4@0, which is legal here; give rules or open_doubles",
    ),
    (
        COVERED | {"rules": "private"},
        "legal_moves has 7-4@M, which these rules forbid; give your game's rules",
    ),
]


def with_needless_moves(view):
    """The view's position; and the same in a game that lets a seat draw or pass at any time."""
    plain = bare_position(view)
    if "pass" in plain["legal_moves"]:  # only `phase` and `has_drawn` tell that it is not needless
        plain = json.loads(mt.View.from_position(plain).to_json())
    return plain, plain | {"legal_moves": [*plain["legal_moves"], "draw", "pass"]}


def bare_position(view, rng=None):
    """The basic fields of a view's position. With `rng`, tiles are written either way round."""

    def write(play):
        numbers = [play.inner, play.outer]
        return "{}-{}".format(*rng.sample(numbers, 2) if rng else numbers)

    return {
        "rules": view.rules.to_dict(),
        "seat": view.seat,
        "engine": view.engine,
        "hand": list(map(str, view.hand)),
        "trains": {str(train): list(map(write, plays)) for train, plays in view.trains.items()},
        "markers": sorted(view.markers),
        "hand_sizes": list(view.hand_sizes),
        "open_doubles": [str(train) for train, _ in view.open_doubles],
        "legal_moves": list(map(str, view.legal_moves)),
    }


def movers_views(rng, share, **options):
    """Some views of the seat to move, in a random match under random rules."""
    game = mt.Game(random_rules(rng, **options), seed=rng.getrandbits(64))
    return [game.view(game.seat) for game in random_play(game, rng) if rng.random() < share]


def foreign_positions(rng, most=150):
    """The positions of a random round under another app's rules, which it never states.

    A seat may always draw, up to three times a turn and even from an empty boneyard, and may pass
    once it has drawn. Any tile starts the Mexican train. A double takes two tiles, and binds
    nobody. Every train is open to a seat with an even number of tiles. Play goes on until two
    seats are out.
    """
    highest, seats = rng.choice([(3, 2), (6, 3), (7, 5), (12, 4), (12, 11), (18, 12), (18, 2)])
    engine = rng.randint(0, highest)
    boneyard = [tuple(map(int, tile.split("-"))) for tile in all_tiles(highest)]
    boneyard.remove((engine, engine))
    rng.shuffle(boneyard)
    size = rng.randint(1, len(boneyard) // seats)
    hands = [[boneyard.pop() for _ in range(size)] for _ in range(seats)]
    trains = {name: [] for name in [*map(str, range(seats)), "M"]}
    ends = {name: [engine] for name in trains}
    markers, start, seat, draws = set(), engine, 0, 0
    for _ in range(most):
        hand = hands[seat]
        if not trains["M"]:
            ends["M"] = list(range(highest + 1))
        moves = {
            f"{inner}-{outer}@{name}": (name, inner, outer)
            for name in trains
            if name in ("M", str(seat)) or int(name) in markers or len(hand) % 2 == 0
            for tile in hand
            for inner, outer in (tile, tile[::-1])
            if inner in ends[name]
        }
        legal = [*moves, *["draw"] * (draws < 3), *["pass"] * (draws > 0)]
        yield {
            "rules": {"highest_double": highest},
            "seat": seat,
            "engine": engine,
            "hand": [f"{low}-{high}" for high, low in hand],
            "trains": {name: list(tiles) for name, tiles in trains.items() if tiles},
            "mexican_start": start,
            "markers": sorted(markers),
            "hand_sizes": list(map(len, hands)),
            "legal_moves": rng.sample(legal, len(legal)),
        }
        move = rng.choice(legal)
        if move == "draw":
            hand += [boneyard.pop()] if boneyard else []
            draws += 1
            continue
        if move == "pass":
            markers ^= {seat}
        else:
            name, inner, outer = moves[move]
            if name == "M" and not trains["M"]:
                start, ends["M"] = inner, [inner]
            hand.remove((max(inner, outer), min(inner, outer)))
            trains[name].append(f"{max(inner, outer)}-{min(inner, outer)}")
            ends[name].remove(inner)
            ends[name] += [outer] * (1 + (inner == outer))
        if sum(not hand for hand in hands) == 2:
            return
        seat, draws = (seat + 1) % seats, 0


def odd_position(rng):
    """Any position that real tiles could make, however unlikely. A few contradict themselves."""
    rules = random_rules(rng, **rng.choice([{}] * 60 + EXTREME_SIZES))
    highest, seats = rules.highest_double, rules.num_players
    engine, start = rng.randint(0, highest), rng.randint(0, highest)
    left = [tuple(map(int, tile.split("-"))) for tile in all_tiles(highest)]
    left.remove((engine, engine))
    rng.shuffle(left)

    def some(items, share=None):
        share = rng.choice([0, 0.3, 0.9, 1]) if share is None else share
        return [item for item in items if rng.random() < share]

    def fits(tiles, ends):
        turned = itertools.chain(tiles, ((low, high) for high, low in tiles if high != low))
        return [(inner, outer) for inner, outer in turned if inner in ends]

    names, toes = [*map(str, range(seats)), "M"], rng.choice([1, 1, 1, 2, 3])
    trains = {name: [] for name in names}
    ends = {name: [start if name == "M" else engine] for name in names}
    for _ in range(rng.choice([0, 3, len(left) // 2, len(left), 10 * len(left)])):
        name = rng.choice(names)
        for inner, outer in fits(left, ends[name])[:1]:
            left.remove((max(inner, outer), min(inner, outer)))
            trains[name].append(rng.sample([inner, outer], 2))
            ends[name].remove(inner)
            ends[name] += [outer] * (toes if inner == outer else 1)

    every_end = {end for each in ends.values() for end in each}
    fitting = [tile for tile in left if every_end & set(tile)]
    hand = rng.choice([some(left), some(left, 0.3), fitting, left[:2]])
    seat, sizes, hidden = rng.randrange(seats), [0] * seats, len(left) - len(hand)
    for _ in range(rng.choice([hidden, hidden, rng.randint(0, hidden)])):
        sizes[(seat + rng.randint(1, rng.choice([1, seats - 1]))) % seats] += 1
    sizes[seat] = len(hand)
    joins = ends | ({"M": range(highest + 1)} if not trains["M"] and rng.random() < 0.3 else {})
    moves = [f"{a}-{b}@{name}" for name in some(names) for a, b in fits(hand, joins[name])]
    doubles = [name for name in names if trains[name] and len(set(trains[name][-1])) == 1]
    optional = {
        "markers": some(range(seats)),
        "open_doubles": rng.sample(doubles, rng.randint(0, len(doubles))),
        "open_ends": {name: some(ends[name]) or ends[name][-1:] for name in some(names)},
        "legal_moves": some(moves) + some(["draw", "pass"]) or ["pass"],
        "phase": rng.choice(["start", "after_double", "building"]),
        "has_drawn": rng.random() < 0.5,
        "had_turn": some(range(seats)),
        "totals": [rng.choice([0, highest * rules.num_tiles]) for _ in range(seats)],
        "rounds_left": rng.randrange(rules.rounds),
    }
    return dict(some(optional.items(), 0.6)) | {
        "rules": rules.to_dict(),
        "seat": seat,
        "engine": engine,
        "hand": hand,
        "trains": trains,
        "mexican_start": start,
        "hand_sizes": sizes,
    }
