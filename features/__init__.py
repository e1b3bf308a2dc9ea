"""The guarantees, in Gherkin."""
