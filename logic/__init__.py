"""Rules as values: their language, their meaning and their exports."""
