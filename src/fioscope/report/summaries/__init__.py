"""The answer of each test method, for the terminal and the report."""
