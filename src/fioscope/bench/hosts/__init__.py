"""Running on other machines, through fio's client/server mode. docs/clusters.md describes it."""
