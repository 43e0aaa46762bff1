"""The tally: a table of action values, in situations that are found from a game's features.

One hand is mostly luck, and a model cannot average hundreds in its head, so the averaging is done here.
`values` estimates what each action was worth at each decision, `situations` groups the decisions, `table`
puts the result as text and as rules, and `rounds` plays the hands.
"""
