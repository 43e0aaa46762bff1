"""Tables. `model.py` says what one is, `writers.py` and `latex.py` write it, and the rest fill it."""
