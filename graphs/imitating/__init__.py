"""Opens a user's own model of a graph as a teacher, whose answers rules can imitate."""
