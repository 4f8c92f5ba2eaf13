"""`View.sample_game`: the seat cannot tell, every deal is as likely, and the game plays on."""

import collections
import contextlib
import itertools
import json
import pickle
import random

import pytest
import reference
from helpers import EXTREME_SIZES, position, random_play, random_rules, rngs, seeded
from hypothesis import given
from positions import EXAMPLE, bare_position, foreign_positions, movers_views

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, play_out, read_records, record_line
from mexitrain_env.engine.options import most_moves


def some_views(game, rng, share):
    """Some of the views of a random match with penalties, and the last."""
    while not game.over:
        if rng.random() < share:
            yield game.view(rng.randrange(game.rules.num_players))
        game.play(rng.choice(game.legal_moves()))
        if rng.random() < 0.3:
            with contextlib.suppress(mt.IllegalMoveError):
                game.penalize()
    yield game.view(0)


def repeat(game, history):
    for event in history:
        game.penalize() if event.move.kind == "penalty" else game.play(event.move)
    return game


def check_sample(view, rng):
    game = view.sample_game(rng.getrandbits(64))
    twin = game.view(view.seat)
    assert twin == view
    assert twin._known.tobytes() == view._known.tobytes()
    assert (game.round, game.over, tuple(game.totals)) == (view.round, view.over, view.totals)
    # Its deal, played from the start with every move checked, reaches the same hands.
    dealt = mt.Game(view.rules, deals=game.deals[-1:], only_round=view.round, starter=view.starter)
    repeat(dealt, view.history)
    for seat in range(view.rules.num_players):
        ours, theirs = game.view(seat), dealt.view(seat)
        assert (ours.hand, ours.drawn, ours.engine) == (theirs.hand, theirs.drawn, theirs.engine)
    while not dealt.over:
        move = rng.choice(dealt.legal_moves())
        dealt.play(move)
        game.play(move)
    assert view.over or game.round_scores[-1:] == dealt.round_scores


@seeded(50)
@given(rngs)
def test_the_seat_cannot_tell_under_any_rules(rng):
    for view in some_views(mt.Game(random_rules(rng), seed=rng.getrandbits(64)), rng, 0.1):
        check_sample(view, rng)


@pytest.mark.parametrize("sizes", EXTREME_SIZES, ids=lambda sizes: str([*sizes.values()]))
def test_extreme_sizes(sizes):
    rng = random.Random(str(sizes))
    for view in some_views(mt.Game(random_rules(rng, **sizes, rounds=1), seed=0), rng, 0.03):
        check_sample(view, rng)


def hidden_part(hands, boneyard):
    """What the rest of the round depends on."""
    return tuple(map(frozenset, hands)), tuple(boneyard[:1])


def enumerate_deals(game, seat):
    """How many deals lead to each hidden part, by the reference's rules."""
    view, rules, deal = game.view(seat), game.rules, game.deals[0]
    others = [hand for other, hand in enumerate(deal["hands"]) if other != seat]
    counts = collections.Counter()
    for order in itertools.permutations(itertools.chain(*others, deal["boneyard"])):
        tiles = iter(order)
        hands = [list(itertools.islice(tiles, rules.hand_size)) for _ in others]
        if any(hand != sorted(hand) for hand in hands):
            continue
        hands.insert(seat, deal["hands"][seat])
        truth = reference.Round(rules, {"hands": hands, "boneyard": list(tiles)}, 0, 0)
        opening = truth.engine, truth.first_seat, truth.engine_draws
        if opening != (view.engine, view.first_seat, view.engine_draws):
            continue
        for _, move in view.history:
            if str(move) not in truth.legal_moves():
                break
            truth.play(str(move))
        else:
            if tuple(truth.drawn[seat]) == view.drawn:
                counts[hidden_part(truth.hands, truth.boneyard)] += 1
    return counts


def hidden_part_of(game):
    views = [game.view(seat) for seat in range(game.rules.num_players)]
    left = views[0].boneyard_size
    boneyard = game.deals[0]["boneyard"][-left:] if left else []
    return hidden_part([view.hand for view in views], [*map(reference.parse_tile, boneyard)])


def check_uniform(game, seat, samples):
    """Pearson's statistic is within five standard deviations of what chance gives."""
    counts, view = enumerate_deals(game, seat), game.view(seat)
    found = collections.Counter(hidden_part_of(view.sample_game(seed)) for seed in range(samples))
    assert found.keys() <= counts.keys()
    expected = {part: samples * count / counts.total() for part, count in counts.items()}
    statistic = sum((found[part] - mean) ** 2 / mean for part, mean in expected.items())
    freedom = len(counts) - 1
    assert statistic <= freedom + 5 * (2 * freedom) ** 0.5 + 1e-9
    return counts


def test_deals_are_uniform_on_a_tiny_set():
    # Seat 1 had no 1 when it drew. Two deals give it a pair without a 1, and one any other.
    moves = "3-0@M 0-1@M 3-2@0 1-1@M draw"
    game = position("3-0 3-2 0-0", "1-1 1-0 2-2", boneyard="2-0", highest_double=3, moves=moves)
    assert set(check_uniform(game, 0, 3000).values()) == {1, 2}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_deals_are_uniform_under_any_rules(seed):
    rng = random.Random(seed)
    players, hand_size = rng.choice([(2, 2), (2, 3), (3, 2), (4, 2), (3, 3)])
    sizes = {"num_players": players, "highest_double": 3, "hand_size": hand_size, "rounds": 1}
    games = [g.copy() for g in random_play(mt.Game(random_rules(rng, **sizes), seed=seed), rng)]
    check_uniform(rng.choice(games[len(games) // 3 :]), rng.randrange(players), 4000)


def test_at_the_default_table_every_unseen_tile_is_as_likely_at_first():
    view = mt.Game(seed=0).view(0)
    deals = [view.sample_game(seed).deals[0] for seed in range(1500)]
    counts = collections.Counter(tile for deal in deals for tile in deal["hands"][1])
    assert [counts[str(tile)] for tile in view.unseen] == pytest.approx([300] * 75, abs=65)
    assert len({deal["boneyard"][0] for deal in deals}) == 75


def test_nobody_was_dealt_a_higher_double_than_the_highest():
    view = position("4-4 1-0", "3-3 2-0", engine="highest").view(0)
    dealt = {tile for seed in range(200) for tile in view.sample_game(seed).deals[0]["hands"][1]}
    assert {tile for tile in dealt if tile[0] == tile[2]} == {"0-0", "1-1", "2-2", "3-3"}


def test_a_view_that_no_deal_could_give_is_refused():
    fields = json.loads(position("4-4 4-0", "3-3 2-0", engine="highest").view(0).to_json())
    given = {name: fields[name] for name in ("format", "version", "rules", "seat", "round")}
    history = [[0, "4-6@M"], [1, "6-6@M"]]  # seat 1 has not drawn, so it was dealt the 6-6
    given["rules"]["hand_size"] = 3
    view = mt.View.from_json(given | {"engine": 4, "hand": ["1-0"], "history": history})
    with pytest.raises(mt.InputError, match="no deal could give this view"):
        view.sample_game(0)


def finish(game):
    while not game.over:
        game.play(game.legal_moves()[0])
    return game


def view_in_round(index):
    game = mt.Game(mt.Rules(highest_double=6, rounds=4), seed=1)
    while game.round < index or len(game.histories[-1]) < 6:
        game.play(game.legal_moves()[0])
    return game.view(2)


def test_a_seed_fixes_the_rest_of_the_match():
    view = view_in_round(1)
    game = view.sample_game(5)
    copies = game.copy(), pickle.loads(pickle.dumps(game)), view.sample_game(5)
    assert all(finish(copy).deals == finish(game).deals for copy in copies)
    assert [bool(deal) for deal in game.deals] == [False, True, True, True]
    assert (game.histories[0], len(game.round_scores)) == (view.past_rounds[0], 4)
    assert game.winners == reference.winners(game.round_scores)
    assert finish(view.sample_game(6)).deals[2] != game.deals[2]
    assert view.sample_game(5).view(2) == view


class FirstMove:
    def act(self, view):
        return view.legal_moves[0]


@pytest.mark.parametrize("agent", ["greedy", FirstMove], ids=str)
def test_a_sample_that_has_just_gone_out_is_played_out_no_further(agent):
    real = mt.Game(mt.Rules(highest_double=6, rounds=3), seed=1)
    while real.round < 2:
        view = real.view(real.seat)
        real.play(view.legal_moves[0])
    fresh, gone_out = ([view.sample_game(seed) for seed in range(5)] for _ in range(2))
    for game in gone_out:
        game.play(view.legal_moves[0])
    scores = play_out(gone_out, agent).tolist()
    assert scores == [game.round_scores[1] for game in gone_out] == play_out(fresh, agent).tolist()
    assert [row[view.seat] for row in scores] == [0] * 5


def test_a_batch_of_rounds_refuses_a_sample_that_has_just_gone_out():
    real = mt.Game(mt.Rules(highest_double=6, rounds=3), seed=1)
    while not real.round:
        view = real.view(real.seat)
        real.play(view.legal_moves[0])
    sample = view.sample_game(0)
    sample.play(view.legal_moves[0])
    mt.BatchEnv(1, rules=real.rules, episode="match").reset(options={"games": [sample]})
    with pytest.raises(mt.InputError, match="round has ended"):
        mt.BatchEnv(1, rules=real.rules).reset(options={"games": [sample]})


def test_any_other_game_is_played_out_from_the_start_of_its_round():
    real = mt.Game(mt.Rules(highest_double=6, rounds=2), seed=1)
    earlier = real.view(0).sample_game(0)
    for game in (real, earlier):
        while not game.round:
            game.play(game.legal_moves()[0])
    earlier.play(earlier.legal_moves()[0])
    games = [real, real.view(0).sample_game(0), earlier]
    scores = play_out(games, FirstMove).tolist()
    assert scores == [finish(game).round_scores[1] for game in games]


def test_the_real_seed_does_not_give_the_real_deals():
    real = mt.Game(mt.Rules(rounds=2), seed=3)
    assert finish(real.view(0).sample_game(3)).deals[1] != finish(real).deals[1]


@pytest.mark.parametrize("lone", [{}, {"only_round": 2, "starter": 0}])
def test_a_game_sampled_in_its_first_round_has_a_record(lone, tmp_path):
    real = mt.Game(mt.Rules(highest_double=6, rounds=3), seed=0, **lone)
    for _ in range(6):
        real.play(real.legal_moves()[0])
    game = finish(real.view(1).sample_game(0))
    (tmp_path / "r.jsonl").write_text(record_line(MatchRecord(game, ["a"] * 4)))
    (record,) = read_records(tmp_path / "r.jsonl")
    assert record.game.view(1) == game.view(1)


def test_a_game_sampled_later_refuses_a_record():
    over = finish(mt.Game(mt.Rules(rounds=1), seed=0)).view(0)
    for view in (view_in_round(1), over):
        with pytest.raises(mt.InputError, match="sampled game has no record"):
            record_line(MatchRecord(view.sample_game(0), ["a"] * 4))


@seeded(12)
@given(rngs)
def test_a_position_is_sampled_from_its_table_alone(rng):
    ours = [bare_position(view) for view in movers_views(rng, share=0.1)]
    for view in map(mt.View.from_position, [*ours, *list(foreign_positions(rng))[::5]]):
        game = view.sample_game(rng.getrandbits(64))
        draws_nothing = not view.boneyard_size and mt.Move("draw") in view.legal_moves
        if not draws_nothing and len(view.legal_moves) <= most_moves(view.rules):
            assert game.view(view.seat) == view
        views = [game.view(seat) for seat in range(view.rules.num_players)]
        assert tuple(len(each.hand) for each in views) == view.hand_sizes
        assert {tile for each in views for tile in each.hand} <= {*view.hand, *view.unseen}
        game.play(rng.choice(game.legal_moves()))
        scores = play_out([game], "greedy", seed=0)
        assert scores.sum() <= sum(tile.pips for tile in (*view.hand, *view.unseen)) + 100
        last = finish(game).view(view.seat)
        on_table = {move.tile for plays in last.trains.values() for move in plays}
        assert len({*on_table, *last.hand, *last.unseen}) == view.rules.num_tiles - 1
        for seat, lacks in enumerate(last.lacks):  # an app may let the mover draw for no need
            assert seat == view.seat or lacks.isdisjoint(itertools.chain(*game.view(seat).hand))


def test_a_match_goes_on_from_a_position_but_has_no_record():
    view = mt.View.from_position(EXAMPLE | {"rounds_left": 1, "totals": [5, 6, 7]})
    game = finish(view.sample_game(0))
    assert game.totals == [sum(each) for each in zip([5, 6, 7], *game.round_scores, strict=True)]
    assert [bool(deal) for deal in game.deals] == [False, True]
    with pytest.raises(mt.InputError, match="sampled game has no record"):
        record_line(MatchRecord(game, ["a"] * 3))


def test_what_an_app_allows_and_our_engine_cannot_do_is_left_out():
    nothing_left = EXAMPLE | {"hand_sizes": [3, 41, 41], "legal_moves": ["draw"]}
    assert mt.View.from_position(nothing_left).sample_game(0).legal_moves() == [mt.Move("pass")]


def test_a_draw_that_another_app_allows_at_will_proves_nothing():
    fields = {"seat": 0, "engine": 12, "hand": "12-5 3-1", "trains": {}, "hand_sizes": [2, 15]}
    game = mt.View.from_position(fields | {"legal_moves": ["12-5@0", "draw"]}).sample_game(0)
    game.play("draw")
    assert 12 not in game.view(1).lacks[0]
