"""The four environments, and the actions, observations and rewards that they share."""
