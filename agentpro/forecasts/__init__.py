"""Forecasts: an agent states the chances of events at its turn, and these are graded against the truth.

A game supplies its questions through `Game.quiz`. The rest of the package meets this folder at `prompting`
(part of the reply), `grading` (two scorers, and part of the summary) and `view` (part of the report).
"""
