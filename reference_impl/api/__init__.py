"""The HTTP API. It checks and translates requests, and decides nothing."""
