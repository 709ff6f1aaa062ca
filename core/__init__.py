"""What every folder needs and none owns: errors, limits, effort, compiling and drawing."""
