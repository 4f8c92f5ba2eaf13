"""The compiled core. It has no bounds checks: callers pass only checked rules, deals and moves."""
