"""Turns chart descriptions into the data that plotly draws in a browser."""
