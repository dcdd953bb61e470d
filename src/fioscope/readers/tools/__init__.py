"""The output of bonnie++, dd, iostat, zpool iostat and arcstat, as people paste it."""
