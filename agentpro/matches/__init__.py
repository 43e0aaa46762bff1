"""Matches: repeated play against the same opponents, in which a player may remember the earlier hands.

The rest of the package meets this folder at `table` (who plays the hands), `prompting` (part of the prompt),
`bots` (opponents) and `winnings` (part of the summary).
"""
