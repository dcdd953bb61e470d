"""Time logs to series. Imported only when a log is really read, since it needs numpy."""
