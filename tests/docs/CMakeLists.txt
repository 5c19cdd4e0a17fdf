# Builds and runs the code that the docs show.
