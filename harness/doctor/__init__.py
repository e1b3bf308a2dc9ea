"""`ragcanary doctor`: one canary through every call."""
