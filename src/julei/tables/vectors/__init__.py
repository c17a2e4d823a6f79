"""Turn texts, and lists of numbers, into vectors."""
