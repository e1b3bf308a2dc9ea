"""Generated documents, and finding them again in what a stack returns."""
