"""Plays the scenarios of one run, ahead of pytest and at the same time."""
