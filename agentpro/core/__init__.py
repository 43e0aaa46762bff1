"""Plain data, seeds, errors, and the contracts that every part keeps."""
