# Compiles the files of the tape's page into the library.
