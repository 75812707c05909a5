"""From each older format of model files to the next. The numbers here are those that it had.

`formatN.upgrade` is given each saved object of a file of that format, the innermost first.
"""
