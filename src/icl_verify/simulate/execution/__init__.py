"""The one runner of experiments, with its store and its workers."""
