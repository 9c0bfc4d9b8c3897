"""The Bayes-optimal policy, by Bellman's recursion."""
