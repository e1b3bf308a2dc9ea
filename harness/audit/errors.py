"""How reading a listing can end badly."""


class Unreadable(Exception):
    """The listing broke off or can't be understood, so what depends on it is inconclusive."""
