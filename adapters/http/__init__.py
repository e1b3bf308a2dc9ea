"""Any stack with an HTTP API, described by requests in the target file."""
