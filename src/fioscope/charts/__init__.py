"""Model to chart descriptions, which are plain data, and the renderer that draws them."""
