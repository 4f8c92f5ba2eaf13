"""For maintainers, and not in the wheel. Run each from the repository's root."""
