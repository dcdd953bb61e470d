"""A thin module for each command. The only layer that prints or exits."""
