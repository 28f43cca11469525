"""Kaggle's environments as rules, and a runner for its agents. See docs/reference/openspiel-kaggle.md."""
