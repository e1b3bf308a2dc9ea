"""From a file, a download or a store to a table of clean values."""
