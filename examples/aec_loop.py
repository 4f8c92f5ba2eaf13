"""The PettingZoo loop: `planner` plays a match against three random seats."""

import mexitrain_env as mt
from mexitrain_agents import load_agent


def play_match(seed: int = 0) -> tuple[dict[str, float], list[int]]:
    """Return each agent's rewards, summed, and each seat's total score."""
    env = mt.env(num_players=4, episode="match", reward="score")
    env.reset(seed=seed)
    planner = load_agent("planner")
    returns = dict.fromkeys(env.agents, 0.0)
    for number, agent in enumerate(env.agents):
        env.action_space(agent).seed(seed + number)

    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward  # all that the agent has earned since its last step
        if terminated or truncated:
            action = None
        elif agent == "player_0":
            view = env.unwrapped.game.view(0)
            action = mt.encode(view, planner.act(view))
        else:
            action = env.action_space(agent).sample(observation["action_mask"])
        env.step(action)
    return returns, env.unwrapped.game.totals


if __name__ == "__main__":
    returns, totals = play_match()
    for (agent, earned), total in zip(returns.items(), totals, strict=True):
        print(f"{agent}: {total} pips, return {earned:.2f}")
