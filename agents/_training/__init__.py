"""PPO self-play. Only this package imports torch."""
