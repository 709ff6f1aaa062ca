"""One function per command. Each opens the files, picks the method and builds the result."""
