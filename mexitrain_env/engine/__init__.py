"""The rules, compiled. There are no bounds checks: callers pass only checked deals and moves."""
