"""The parts of report.html: its template, and the pictures that a reader can explore."""
