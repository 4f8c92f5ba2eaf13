"""`judge`: where a bot's choices lose pips, beside the champion's."""
