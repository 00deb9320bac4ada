"""Background work. A row is the record of a job; the broker only wakes a worker."""
