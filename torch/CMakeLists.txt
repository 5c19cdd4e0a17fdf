# The opt-in package for find_package(Torch).
