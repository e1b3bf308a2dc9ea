"""`ragcanary explore`: random sequences of changes, checked against a model."""
