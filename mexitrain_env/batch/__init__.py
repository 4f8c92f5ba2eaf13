"""Many games at once: the one loop that the environments, the arena and the trainer drive."""
