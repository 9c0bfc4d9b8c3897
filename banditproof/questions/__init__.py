"""The questions that users ask. Each command calls the function of the same name."""
