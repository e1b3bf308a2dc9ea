"""What each command does once its arguments are parsed. Each `main` returns the exit status."""
