"""Statistics, exact grading and comparison. Importing this package loads none of them."""
