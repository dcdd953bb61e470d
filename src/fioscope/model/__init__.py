"""Immutable values that every other layer shares. Units are bytes, nanoseconds and seconds."""
