# The course's programs.
