"""ROBOD and the deep baselines."""
