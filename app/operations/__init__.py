"""What an admin watches: readiness, metrics, jobs, workers and disk."""
