"""Ways to show a report. They read it and compute nothing."""
