"""The two methods that Jung (2012) compares the BTRNN with. Words are tuples of numbers."""
