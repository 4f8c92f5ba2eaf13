"""Features "v1": the hand's best train, and chances by counting."""
