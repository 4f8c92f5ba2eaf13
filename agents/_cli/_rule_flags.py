"""The rules that a command's `--rules`, `--players` and `--rounds` ask for."""

from mexitrain_env import Rules


def load_rules(source: str, players: int | None, rounds: int | None = None) -> Rules:
    flags = {"num_players": players, "rounds": rounds}
    return Rules.load(source, **{name: value for name, value in flags.items() if value is not None})
