"""Files to model. Formats are told by content, and fio's quirks end here."""
