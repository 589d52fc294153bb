"""The logic behind the stage scripts in recipes/: each experiment's settings, its jobs and its RESULTS.md."""
