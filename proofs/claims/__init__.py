"""The claims, by subject. Importing a module registers its claims."""
