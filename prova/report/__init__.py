"""The HTML report on an experiment."""
