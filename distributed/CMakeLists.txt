# The optional component spoolgrad::distributed.
