"""What a seat is shown: a module for each kind of observation, and the observer of them all."""
