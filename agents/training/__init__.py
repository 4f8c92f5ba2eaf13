"""PPO self-play. Only this package imports torch, and only once a run begins."""
