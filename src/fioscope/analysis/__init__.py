"""Model to findings, comparisons and checks. Pure functions; docs/findings.md gives each rule."""
