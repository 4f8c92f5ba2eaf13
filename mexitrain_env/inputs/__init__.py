"""Reading files and checking values, as people really save and type them."""
