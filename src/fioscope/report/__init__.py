"""Tables, series and the HTML report, as text."""
