"""Running the web process and its workers."""
