"""The table in a terminal: playing a match, and replaying one."""
