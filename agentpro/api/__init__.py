"""The edge, where names and options are turned into parts, once, for Python and the command line alike."""
