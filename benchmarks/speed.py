"""Times the environments beside their peers, on one core: `python benchmarks/speed.py`.

Play is random and legal, every step yields an observation and a mask, and choosing the action is
left out of the time on both sides. Rivals take turns, so that a busy moment slows them alike.
The peers come with `pip install -e ".[bench]"`.
"""

import argparse
import contextlib
import os
import platform
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

import mexitrain_env as mt

GAMES = 1024
OBSERVATIONS = "flat", "tiles", "history", "moves"
WARM_UP_STEPS = 150  # by then the games of a batch are at every stage of a round
RNG = np.random.default_rng(0)

Timer = Callable[[], float]  # plays a little, and returns the seconds for each step of one game


def random_actions(masks: np.ndarray) -> np.ndarray:
    """A legal action for each row; 0 where there is none."""
    rows, actions = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
    counts = np.bincount(rows, minlength=len(masks))
    picks = np.cumsum(counts) - counts + (RNG.random(len(masks)) * counts).astype(int)
    return np.append(actions, 0)[picks] * (counts > 0)


def aec_timer(env: Any) -> Timer:
    def play_episodes() -> float:
        moves, choosing, start = 0, 0.0, time.perf_counter()
        while moves < 500:
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                action = None
                if not (terminated or truncated):
                    pause = time.perf_counter()
                    legal = np.flatnonzero(observation["action_mask"])
                    action, moves = int(legal[RNG.integers(len(legal))]), moves + 1
                    choosing += time.perf_counter() - pause
                env.step(action)
        return (time.perf_counter() - start - choosing) / moves

    return play_episodes


def batch_timer(env: Any, warm_up: int = WARM_UP_STEPS) -> Timer:
    observation, _ = env.reset(seed=0)

    def play_steps(steps: int = max(20 * GAMES // env.num_envs, 2)) -> float:
        nonlocal observation
        seconds = 0.0
        for _ in range(steps):
            actions = random_actions(observation["action_mask"])
            start = time.perf_counter()
            observation = env.step(actions)[0]
            seconds += time.perf_counter() - start
        return seconds / steps / env.num_envs

    play_steps(warm_up)
    return play_steps


def pgx_timer(name: str, time_restarts: bool) -> Timer:
    """Pgx restarts finished games with `auto_reset`, which can cost more than the step itself."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    restarting = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    timed = restarting if time_restarts else jax.jit(jax.vmap(env.step))
    keys = jax.random.split(jax.random.PRNGKey(0), GAMES)
    state = jax.jit(jax.vmap(env.init))(keys)

    def play_steps(steps: int = 10) -> float:
        nonlocal state, keys
        seconds, played = 0.0, state
        for _ in range(steps):
            actions = jax.numpy.asarray(random_actions(np.asarray(played.legal_action_mask)))
            keys, actions = jax.block_until_ready((jax.random.split(keys[0], GAMES), actions))
            start = time.perf_counter()
            played = jax.block_until_ready(timed(played, actions, keys))
            seconds += time.perf_counter() - start
        state = played if time_restarts else state
        return seconds / steps / GAMES

    play_steps()
    return play_steps


def race(timers: dict[str, Timer], seconds: float) -> dict[str, float]:
    """Each timer's median, after a turn for warming up."""
    for timer in timers.values():
        timer()
    times: dict[str, list[float]] = {name: [] for name in timers}
    deadline = time.perf_counter() + seconds
    while True:
        for name, timer in timers.items():
            times[name].append(timer())
        if time.perf_counter() > deadline:
            return {name: statistics.median(values) for name, values in times.items()}


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Threads started meanwhile, such as JAX's, stay on that core."""
    if not hasattr(os, "sched_setaffinity"):
        print("This system cannot pin a process, so the peers may use several cores.")
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def heading(*columns: str) -> None:
    print()
    line(*columns)
    print("|---" * len(columns) + "|")


def line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare_with_peers(seconds: float) -> None:
    from pettingzoo.classic import connect_four_v3

    timers = {
        "`env()`, one game": aec_timer(mt.env()),
        "PettingZoo's `connect_four`, one game": aec_timer(connect_four_v3.env()),
    }
    choices: list[dict[str, Any]] = [{"observation": name} for name in OBSERVATIONS]
    choices += [{"observation": "moves", "trim": True}, {"observation": "moves", "features": "v2"}]
    for options in choices:
        name = ", ".join(f"{key}={value!r}" for key, value in options.items())
        timers[f"`BatchEnv({name})`"] = batch_timer(mt.BatchEnv(GAMES, **options))
    for game in ("connect_four", "sparrow_mahjong"):
        timers[f"Pgx's `{game}`, restarting as ours does"] = pgx_timer(game, time_restarts=True)
        timers[f"Pgx's `{game}`, never restarting"] = pgx_timer(game, time_restarts=False)
    heading("Environment", "Steps a second")
    for name, step in race(timers, 4 * seconds).items():
        line(name, f"{1 / step:,.0f}")


def compare_sizes(seconds: float) -> None:
    batch_timer(mt.BatchEnv(GAMES))  # loads the compiled code, whose memory is not a game's
    timers, sizes = {}, {}
    for games in (GAMES, 8 * GAMES, 64 * GAMES):
        tracemalloc.start()
        env = mt.BatchEnv(games)
        observation, _ = env.reset(seed=0)
        env.step(observation["action_mask"].argmax(1))
        sizes[f"{games:,}"] = tracemalloc.get_traced_memory()[1] / games
        tracemalloc.stop()
        timers[f"{games:,}"] = batch_timer(env)
    times = race(timers, seconds)
    heading("`BatchEnv` games", "Peak bytes a game", "Time for a step, against the first")
    for name, step in times.items():
        line(name, f"{sizes[name]:,.0f}", f"{step / times[f'{GAMES:,}']:.2f}x")


def compare_threads(seconds: float) -> None:
    def against(**options: Any) -> Any:
        return gym.make_vec("MexicanTrain-v0", **options)

    heading("Environment", "Games", "Two threads, against one")
    for name, make, options in (
        ("`BatchEnv`", mt.BatchEnv, {"num_envs": GAMES}),
        ("`BatchEnv`", mt.BatchEnv, {"num_envs": 8 * GAMES}),
        ("`BatchEnv`, moves", mt.BatchEnv, {"num_envs": GAMES, "observation": "moves"}),
        ("`make_vec`, `planner`", against, {"num_envs": GAMES, "opponents": "planner"}),
        ("`make_vec`, `champion`", against, {"num_envs": GAMES, "opponents": "champion"}),
    ):
        timers = {str(count): batch_timer(make(num_threads=count, **options)) for count in (1, 2)}
        one, two = race(timers, seconds).values()
        line(name, f"{options['num_envs']:,}", f"{one / two:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="for each comparison")
    parser.add_argument("--only", choices=("peers", "sizes", "threads"))
    args = parser.parse_args()
    print(f"mexitrain {mt.__version__}, Python {platform.python_version()}, {platform.machine()}")
    with one_core():
        if args.only in (None, "peers"):
            compare_with_peers(args.seconds)
        if args.only in (None, "sizes"):
            compare_sizes(args.seconds)
    if args.only in (None, "threads"):
        compare_threads(args.seconds)


if __name__ == "__main__":
    main()
