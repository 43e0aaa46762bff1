"""Showing runs to people: in the terminal, on a page, and in other formats."""
