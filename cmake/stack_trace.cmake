# The library that finds a caller's file and line.
