"""The arithmetic of RAIDZ capacity and of deduplication tables."""
