"""Draws chart descriptions with matplotlib, as PNG, SVG or PDF."""
