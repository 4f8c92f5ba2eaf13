"""The page's levels, hints and reviews, held to Python's."""

import pytest
from playwright.sync_api import expect

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, load_agent, record_line

pytestmark = pytest.mark.slow

LEVELS = ["beginner", "easy", "medium", "champion", "master"]
SMALL = mt.Rules(num_players=2, highest_double=6, hand_size=9, rounds=1)
LONGER = mt.Rules(num_players=2, highest_double=9, hand_size=20, rounds=1)


def plain(text):
    return text.replace("\N{NO-BREAK SPACE}", " ")


def mistakes_in(game, seat):
    """Each as its view, the better move and the cost, costliest first."""
    replay, found = mt.Game(game.rules, deals=game.deals), []
    for mover, move in game.histories[0]:
        view = replay.view(mover)
        if mover == seat and len(view.legal_moves) > 1:
            looks = [load_agent("master", seed=seed).costs(view) for seed in (0, 1)]
            if all(costs[move].pips > costs[move].pips_ci for costs in looks):
                found.append((view, next(iter(looks[1])), looks[1][move]))
        replay.play(move)
    return sorted(found, key=lambda mistake: -mistake[2].pips)


def test_every_level_is_offered_and_moves_as_in_python(visit):
    against = " ".join(f"--against {level}" for level in LEVELS)
    table = visit(f"--rounds 1 {against}")
    offered = table.page.locator("[name=against] option").all_inner_texts()
    assert [name.lower() for name in offered] == [*LEVELS, ", ".join(LEVELS)]
    table.start().play()
    table.press("See the table")
    record = table.record()
    agents = [None, *(load_agent(level, seed=0) for level in LEVELS)]
    twin = mt.Game(record.game.rules, seed=3)
    for seat, move in record.game.histories[0]:
        assert seat == 0 or agents[seat].act(twin.view(seat)) == move
        twin.play(move)
    assert record.players[1:] == tuple(LEVELS) and twin.over


def test_a_hint_has_the_terminals_costs(visit):
    table = visit().start()
    costs = load_agent("master", seed=0).costs(mt.Game(seed=3).view(0))
    table.press("Hint")
    hints = table.page.locator("#hint button")
    expect(hints).to_have_count(len(costs))
    shown = hints.evaluate_all("all => all.map(b => [b.value, b.querySelector('b').textContent])")
    assert len(shown) > 1
    assert [(move, plain(cost)) for move, cost in shown] == [
        (str(move), str(cost)) for move, cost in costs.items()
    ]
    explained = table.page.inner_text("#bar")
    assert "loses against the best, on average, ± the margin of error" in explained
    assert "percentage is the chance that champion would choose" in explained


def test_the_page_goes_on_while_a_worker_thinks(visit):
    hold = """window.held = [];
        const post = Worker.prototype.postMessage;
        Worker.prototype.postMessage = function (...sent) {
            if (sent[0].view) held.push(() => post.apply(this, sent));
            else post.apply(this, sent);
        }"""
    table = visit("--rules fast --players 2", before=hold).start()
    page, before = table.page, table.seen()
    table.press("Hint")
    expect(page.locator("#prompt")).to_have_text("Playing the moves out…")
    while page.is_enabled("#advise"):
        table.move()
    page.wait_for_function("() => held.length == 2")
    while page.is_enabled("#undo"):
        table.press("Undo")
    page.evaluate("held.forEach(send => send())")
    table.press("Hint")
    page.wait_for_selector("#hint button")
    assert table.seen() == before  # the move that came too late was not made


def test_a_review_of_a_record_shows_each_mistake_on_its_table(visit):
    game, champion = mt.Game(LONGER, seed=1), load_agent("champion")
    while not game.over:  # Bob makes the worst move every time
        view = game.view(game.seat)
        move, _ = champion.rank(view)[0 if game.seat == 0 else -1]
        game.play(move)
    table, mistakes = visit(), mistakes_in(game, 1)
    page = table.page
    table.open(record_line(MatchRecord(game, ["Ann", "Bob"])))
    page.get_by_label("Hand to show").select_option(label="Bob")
    table.press("Step")
    table.press("Review")
    assert len(mistakes) > 5
    for number, (view, better, cost) in enumerate(mistakes, 1):
        expect(page.locator("#prompt")).to_contain_text(f"{number} of {len(mistakes)}: Bob played")
        assert plain(page.inner_text("#prompt")).endswith(f"by {cost} pips.")
        assert page.get_attribute("[data-move]", "data-move") == str(better)
        held = page.locator(".tile").evaluate_all("all => all.map(tile => tile.dataset.key)")
        assert sorted(held) == sorted(map(str, view.hand))
        page.keyboard.press("ArrowRight")
    table.press("Done")
    expect(page.locator("#prompt")).to_contain_text("Move 1 of")


def test_a_round_played_by_the_hints_reviews_clean(visit):
    table = visit("--rules fast --players 2 --rounds 2").start()
    while table.my_turn():
        table.press("Hint")
        table.page.click("#hint button")
    before = table.seen()
    table.press("Review")
    expect(table.page.locator("#prompt")).to_contain_text("by you in this round, none was found")
    table.page.keyboard.press("Escape")
    assert table.seen() == before
    table.press("Next round")
    expect(table.page.locator("h1")).to_have_text("Round 2 of 2")


def test_a_judged_mistake_opens_where_it_was_made(visit):
    game = mt.Game(SMALL, seed=1)
    for _ in range(3):
        game.play(game.view(game.seat).legal_moves[0])
    table = visit()
    table.open(record_line(MatchRecord(game, ["a", "b"], {"mistake": {"pips": 3.0}})))
    expect(table.page.locator("#prompt")).to_contain_text("Move 3 of 3.")
