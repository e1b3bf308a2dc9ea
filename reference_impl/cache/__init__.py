"""Cached searches and answers, in memory or in Redis."""
