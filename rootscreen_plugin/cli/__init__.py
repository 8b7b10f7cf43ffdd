"""The command line.

NumPy and other slow imports are deferred until a command runs, so that --help is immediate. The
attributes of the top-level package are imported lazily, which has the same effect.
"""
