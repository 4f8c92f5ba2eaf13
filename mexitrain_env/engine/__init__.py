"""The game, compiled. There are no bounds checks: callers pass only checked deals and moves.

options.py       `Rules`: the house rules, their limits and the presets
state.py         the record of one game, and the codes of tiles and moves
round_rules.py   THE RULES of a round: what a seat may do, and what a move does
match.py         the rules that need the hidden tiles: dealing, drawing, scoring and winning
rewards.py       what the environments pay for a round
referee.py       which rule forbids a move; faults.py has the words
train_search.py  a hand's best train, quickly, as `planner` and the features see it
exact_train.py   the very best train of a large hand
"""
