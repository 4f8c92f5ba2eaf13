"""The trainers of the two belief networks: that of the search, and that of features "v2"."""
